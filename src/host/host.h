/*
 * The parts of a machine's set-up that let processes round Slurm: PAM, systemd, container engines.
 */
#pragma once

#include "host/process.h"

/* `plugin_path` is Slurm's PluginDir, or NULL for the running slurmd's, else the usual places. */
GfHost *gf_host_read(const GfProcessReader *reader, const char *plugin_path);

/* The process id of each slurmd that runs. */
GArray *gf_host_list_slurmds(const char *root);

/* Apart from the rest, as it reads every process. */
void gf_host_find_container_daemons(GfHost *host, const GfProcessReader *reader);

/* sshd's PAM stack. NULL if it has none. */
GfPam *gf_pam_read(const char *root);

GfRootless *gf_rootless_read(const char *root);

/* Fills in what the host's systemd does with slurmd. */
void gf_systemd_read(GfHost *host, const char *root);
