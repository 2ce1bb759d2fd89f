/*
 * Asks the controller: through gpufence-slurm, or where that is absent or does not work with this
 * Slurm, through Slurm's own commands. `timeout` is how many seconds it has to begin answering.
 */
#pragma once

#include "model/pending.h"

/* `conf` may be NULL. */
GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error);
/* The same, quicker. */
GfCluster *gf_controller_query_packed(const char *conf, guint timeout, GError **error);
/* One job, or its array's `task` unless that is GF_UNKNOWN. */
GfQueueState *gf_controller_query_queue(const char *conf, guint timeout, gint64 job, gint64 task,
                                        GError **error);
/* Only these jobs, whose numbers are sorted; less those that are pending or forgotten. */
GfCluster *gf_controller_query_some_jobs(const GArray *jobs, guint timeout, GError **error);
