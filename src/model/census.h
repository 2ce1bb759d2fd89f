/* What each GPU of a cluster is doing at one moment. policy/census.h takes the count. */
#pragma once

#include "model/cluster.h"
#include "model/config.h"
#include "model/share.h"

typedef enum {
    GF_GPU_IN_USE,
    GF_GPU_USABLE, /* free, with its share of CPUs and memory free too */
    GF_GPU_STRANDED,
    GF_GPU_DOWN,    /* without a job, on a node that is down, drained or powered off */
    GF_GPU_UNKNOWN, /* the evidence does not say */
    GF_GPU_STATE_COUNT,
} GfGpuState;
/* "in_use", "usable", "stranded", "down", "unknown". */
extern const char *const gf_gpu_state_names[];

typedef enum {
    GF_CAUSE_CPUS, /* also where memory strands as many */
    GF_CAUSE_MEMORY,
    GF_CAUSE_WHOLE_NODE, /* a job took the node, and with it more GPUs than it asked for */
    GF_CAUSE_COUNT,
} GfCause;
/* "cpus", "memory", "whole_node"; and the same for a reader. */
extern const char *const gf_cause_names[], *const gf_cause_words[];

/* The states add up to `total`, and the causes to the stranded GPUs. */
typedef struct {
    gint64 total;
    gint64 by_state[GF_GPU_STATE_COUNT];
    gint64 by_cause[GF_CAUSE_COUNT];
} GfGpuCount;

void gf_gpu_count_add(GfGpuCount *sum, const GfGpuCount *more);

/* What a job used on a node. Either is below 0 if it is not known. */
typedef struct {
    double cpus;   /* on average */
    gint64 memory; /* MiB */
} GfUse;
#define GF_USE_UNKNOWN ((GfUse){GF_UNKNOWN, GF_UNKNOWN})

/* A job that holds more than its GPUs' shares of what ran out, and what it has on the node. */
typedef struct {
    const GfJob *job;
    gint64 gpus, cpus, memory;
    const GfPartition *partition; /* of an excused job */
    GfUse used;
} GfCulprit;

typedef struct {
    const GfNodeState *state; /* with its name and partitions */
    GfGpuCount gpus;
    GfCause cause; /* if any are stranded */
    GfShare share;
    GfShareSource cpus_from, memory_from;
    gint64 jobs_per_core; /* above 1 where cores are shared: `free_cpus` has each that often */
    gint64 free_cpus, free_memory; /* GF_UNKNOWN if the scheduler does not run out of it */
    GArray *culprits;              /* GfCulprit */
    GArray *excused; /* GfCulprit: those that hold only what their partition gives unasked */
} GfNodeCensus;

typedef struct {
    const char *name;
    gint64 nodes;
    GfGpuCount gpus;
} GfPartitionCensus;

/* A pending job that would fit if the culprits had kept to their shares. */
typedef struct {
    const GfJob *job;
    const GfNodeCensus *node; /* the first that it would fit on */
} GfBlockedJob;

/* It borrows from the snapshots that it was taken of. */
typedef struct {
    gboolean has_nodes; /* FALSE: nothing was counted, and the first caveat says why */
    GfGpuCount gpus;
    GPtrArray *nodes;      /* GfNodeCensus, for each node with GPUs, in natural order */
    GPtrArray *partitions; /* GfPartitionCensus, likewise; a node counts in each of its own */
    GArray *shares;        /* GfShareCount */
    GArray *blocked;       /* GfBlockedJob */
    GPtrArray *caveats;    /* what the evidence hides, a sentence each */
} GfCensus;

GfCensus *gf_census_new(void);
void gf_census_free(GfCensus *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfCensus, gf_census_free)

GfNodeCensus *gf_node_census_new(const GfNodeState *state);
void gf_node_census_free(gpointer node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfNodeCensus, gf_node_census_free)
