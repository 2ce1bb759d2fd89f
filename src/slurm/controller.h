/* Asks the controller, by way of the helper program that links libslurm. */
#pragma once

#include "model/pending.h"

/* `conf` may be NULL. `timeout` is how many seconds the controller has to begin answering. */
GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error);
/* The same, quicker. It fails if the helper is of another release, as during an upgrade. */
GfCluster *gf_controller_query_packed(const char *conf, guint timeout, GError **error);
/* One job, or its array's `task` unless that is GF_UNKNOWN. */
GfQueueState *gf_controller_query_queue(const char *conf, guint timeout, gint64 job, gint64 task,
                                        GError **error);
/* Only these jobs, or if there are none, all; less those that are pending or forgotten. */
GfCluster *gf_controller_query_jobs(const GArray *jobs, GError **error);
