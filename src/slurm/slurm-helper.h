/* Runs gpufence-slurm, the one program that links libslurm. Its verbs are in its helper.h. */
#pragma once

#include "base/base.h"

#define GF_SLURM_HELPER "gpufence-slurm"
/* Has the text for the verbs that tell a job something. */
#define GF_MESSAGE_VARIABLE "GPUFENCE_MESSAGE"

/*
 * Returns what it printed. `conf` and `jobs` may be NULL. `timeout` is how many seconds the
 * controller has to begin answering.
 */
char *gf_slurm_helper_run(const char *conf, guint timeout, const char *verb, const GArray *jobs,
                          GError **error);
/* The same, with a timeout so short that a job's start may wait for it. */
char *gf_slurm_helper_command(const char *verb, const GArray *jobs, GError **error);
/* Starts it, and leaves it running. */
void gf_slurm_helper_start(const char *verb, const GArray *jobs);
