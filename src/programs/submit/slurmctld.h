/* What slurmctld exports to its plugins, but declares in no installed header. */
#pragma once

#include <slurm/slurm.h>

/* The running slurmctld's SLURM_VERSION_NUMBER, or 0 if that is not found. */
uint32_t gf_slurmctld_release(void);

/* How many nodes it has, or -1 if that is not found. The caller holds its lock on the nodes. */
int gf_slurmctld_count_nodes(void);

extern slurm_conf_t slurm_conf;
/* From 22.05, pointers to private records, with NULL in each free place. */
extern void **node_record_table_ptr;
extern int node_record_count;

void slurm_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
int slurm_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Slurm frees a job's strings, so they come from its allocator. */
char *slurm_xstrdup(const char *text);
void slurm_xfree(void **memory);
int slurm_env_array_overwrite(char ***environment, const char *name, const char *value);

/* A later Slurm may lack any of these. The plugin must still load there, though it is idle. */
#pragma weak node_record_count
#pragma weak node_record_table_ptr
#pragma weak slurm_conf
#pragma weak slurm_env_array_overwrite
#pragma weak slurm_error
#pragma weak slurm_info
#pragma weak slurm_xfree
#pragma weak slurm_xstrdup
