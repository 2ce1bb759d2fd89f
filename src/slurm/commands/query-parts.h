/* What the questions of query.h share. */
#pragma once

#include "slurm/commands/query.h"

/* Sets what the cluster has of the controller's settings. Returns all of them, by name, or NULL. */
GHashTable *gf_commands_load_settings(GfSlurmClient *client, GfCluster *cluster, GError **error);

/*
 * The jobs, as marked-jobs.h has them: all, or those that `name` selects, such as "18" or "18_4".
 * NULL on a failure.
 */
GPtrArray *gf_commands_load_jobs(const GfSlurmClient *client, const char *name, GError **error);

/* After the settings, adds the nodes and jobs. Returns all jobs likewise. */
GPtrArray *gf_commands_load_records(const GfSlurmClient *client, GfCluster *cluster,
                                    GError **error);
