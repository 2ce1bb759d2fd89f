/* The share by which a node's GPUs are counted, and where it came from. */
#pragma once

#include "model/config.h"
#include "model/settings.h"

typedef enum {
    GF_SHARE_FROM_DEFAULT,
    GF_SHARE_FROM_SETTINGS,
    GF_SHARE_FROM_OPTION,
    GF_SHARE_FROM_PARTITION, /* DefCpuPerGPU or DefMemPerGPU */
    GF_SHARE_FROM_NODE,      /* which has less for each GPU than those give */
} GfShareSource;
/* "default", "gpufence.conf", "option", "partition", "node". */
extern const char *const gf_share_source_names[];

typedef struct {
    GfShare share;
    GfShareSource cpus_from, memory_from;
} GfSourcedShare;

/* In one partition: what gpufence.conf sets, else the partition's `defaults`, else our default. */
GfSourcedShare gf_share_in(const GfSettings *settings, const char *partition,
                           const GfJobDefaults *defaults);

/*
 * On a node with that many GPUs, above 0, and of that `size`: the smallest of its partitions'. A
 * partition's default counts only as far as the node has it for each GPU, so that a default that is
 * too large strands nothing while no job runs.
 */
GfSourcedShare gf_share_on_node(const GfSettings *settings, const GfConfig *config,
                                const GPtrArray *partitions, gint64 gpus, GfAmount size);

/* A share, and how many nodes have it. */
typedef struct {
    GfSourcedShare sourced;
    gint64 nodes;
} GfShareCount;

/* Counts one more node in an array of GfShareCount. */
void gf_share_count(GArray *counts, GfSourcedShare sourced);
