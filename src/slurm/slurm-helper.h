/* Runs gpufence-slurm, the one program that links libslurm. Its verbs are in its helper.h. */
#pragma once

#include "model/cluster.h"

#define GF_SLURM_HELPER "gpufence-slurm"
/* Has the text for the verbs that tell a job something. */
#define GF_MESSAGE_VARIABLE "GPUFENCE_MESSAGE"
/* A controller that has answered once is alive, and a large cluster's tables take a while. */
#define GF_PATIENCE_ONCE_ALIVE 10

/*
 * Returns what it printed. `conf` and `jobs` may be NULL. `timeout` is how many seconds the
 * controller has to begin answering.
 */
char *gf_slurm_helper_run(const char *conf, guint timeout, const char *verb, const GArray *jobs,
                          GError **error);
/* The same, with a timeout so short that a job's start may wait for it. */
char *gf_slurm_helper_command(const char *verb, const GArray *jobs, GError **error);
/* Like gf_slurm_helper_run(), for a verb that prints a record of this type as JSON. */
gpointer gf_slurm_helper_ask(const GfRecordType *type, const char *conf, guint timeout,
                             const char *verb, const GArray *jobs, GError **error);
/* With the short timeout: these jobs, or with none, all; less those pending or forgotten. */
GfCluster *gf_slurm_helper_query_jobs(const GArray *jobs, GError **error);
/* Likewise: that node, whose allocated CPUs and memory may be stale, and only these jobs. */
GfCluster *gf_slurm_helper_query_node(const char *node, const GArray *jobs, GError **error);
/* Starts it, and leaves it running. */
void gf_slurm_helper_start(const char *verb, const GArray *jobs);
