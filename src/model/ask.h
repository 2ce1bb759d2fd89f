/* What a job asked for, as the controller tells it live or in saved output. */
#pragma once

#include "base/record.h"

typedef struct {
    GPtrArray *partitions;
    char *required_nodes, *excluded_nodes; /* host lists, or NULL */
    char *gpu_type;                        /* or NULL for any */
    gint64 nodes;                          /* at least 1 */
    gint64 gpus, cpus, memory;             /* on all of them together; MiB */
    gboolean is_ready;                     /* pending for nothing but resources, or its turn */
} GfAsk;
GF_DECLARE_RECORD(GfAsk, gf_ask);

/* The controller's own words. Any of the texts may be NULL, and any number GF_UNKNOWN. */
typedef struct {
    const char *partitions, *required_nodes, *excluded_nodes;
    const char *tres;
    const char *per_job, *per_node, *per_task; /* lists of GRES */
    gint64 nodes, tasks, cpus;
    gboolean is_ready;
} GfAskFields;

/* NULL unless they give a number of whole GPUs. */
GfAsk *gf_ask_new(const GfAskFields *fields);

/* A node's part of one of its totals, rounded up. */
gint64 gf_ask_per_node(const GfAsk *ask, gint64 total);
