/* A job request as it reaches slurmctld, before any default is applied. */
#pragma once

#include "model/submit.h"

/* A count that was not given is 0. The strings are borrowed, and any may be NULL. */
typedef struct {
    GfSubmitter submitter;
    const char *partitions;
    const char *constraint;
    const char *required_nodes;

    /* TRES lists, in any release's spelling. */
    const char *per_job, *per_node, *per_socket, *per_task;
    const char *cpus_per_tres, *memory_per_tres;

    gint64 min_nodes, max_nodes;
    gint64 tasks, tasks_per_node, tasks_per_socket, tasks_per_core, tasks_per_gpu;
    gint64 cpus, cpus_per_node, cpus_per_task; /* the first two are minimums */
    gint64 sockets_per_node, cores_per_socket, threads_per_core;
    gint64 memory_per_node, memory_per_cpu; /* MiB */
    gboolean all_memory;                    /* --mem=0 */
    gboolean exclusive, overcommit;
    gboolean has_core_spec; /* --core-spec or --thread-spec */
    gboolean is_batch;
} GfJobRequest;
