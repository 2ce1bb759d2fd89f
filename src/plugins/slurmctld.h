/* What slurmctld exports to its plugins, but declares in no installed header. */
#pragma once

#include <slurm/slurm.h>

extern slurm_conf_t slurm_conf;

void slurm_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
int slurm_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Slurm frees a job's strings, so they come from its allocator. */
char *slurm_xstrdup(const char *text);
void slurm_xfree(void **memory);
int slurm_env_array_overwrite(char ***environment, const char *name, const char *value);
