/* The questions of controller.h, put through Slurm's commands. No question runs more than ten. */
#pragma once

#include "model/pending.h"
#include "slurm/commands/client.h"

GfCluster *gf_commands_query(GfSlurmClient *client, GError **error);
GfCluster *gf_commands_query_jobs(GfSlurmClient *client, const GArray *jobs, GError **error);
GfQueueState *gf_commands_query_queue(GfSlurmClient *client, gint64 job, gint64 task,
                                      GError **error);
