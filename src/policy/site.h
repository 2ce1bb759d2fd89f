/* A cluster as the submit policy sees it: partitions, each with its few kinds of node. */
#pragma once

#include "model/ruling.h"
#include "model/snapshot.h"

/* Nodes that any request fits alike, however many lines of slurm.conf declare them. */
typedef struct {
    GfAmount size; /* its memory is GF_UNKNOWN if the scheduler does not count it */
    gint64 sockets, threads_per_core;
    const GPtrArray *gres; /* GfGres */
    gint64 gpus;
    gint64 shards_per_gpu, mps_per_gpu;
    GfAmount spare; /* as the spare GRES declare it; GF_UNKNOWN where they do not */
    char *nodes;    /* a host list of them */
} GfNodeType;

/* The nodes of one shape in one partition. */
typedef struct {
    const GfNodeType *shape;
    gint64 count;
    GHashTable *by_features; /* a node's list of features -> how many have just that list */
} GfStock;

typedef struct {
    const GfPartition *partition;
    GfSubmitRules *rules;
    GfShare share;   /* by which jobs are refused, narrowed and charged */
    GfShare counted; /* by which `stranded` counts, and jobs are warned */
    GPtrArray *stocks;
    gboolean has_gpu_nodes, has_plain_nodes;
} GfQueue;

typedef struct {
    const GfConfig *config;
    GPtrArray *queues;
    const GfQueue *default_queue; /* or NULL */
    GHashTable *queue_by_name;
    GHashTable *shapes;         /* by a key of their own */
    GHashTable *shape_by_group; /* of nodes */
} GfSite;

/* Of a parsed snapshot with settings, which must outlive it. */
GfSite *gf_site_new(const GfSnapshot *snapshot);
void gf_site_free(GfSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfSite, gf_site_free)

/* NULL if slurm.conf declares no such node. */
const GfNodeType *gf_site_shape_of(const GfSite *site, const char *node);

/* What all of a node's GPUs keep for themselves: their shares, as far as the node has them. */
GfAmount gf_shape_kept_by_share(const GfNodeType *shape, GfShare share);
/* The same by the spare GRES. */
GfAmount gf_shape_kept_by_gres(const GfNodeType *shape);
/* Whether the node declares each spare GRES that a job could be charged. */
gboolean gf_shape_has_spares(const GfNodeType *shape);

/* Whether jobs share the queue's nodes but not cores, so that one can leave the next too few. */
gboolean gf_queue_can_strand(const GfQueue *queue);
gboolean gf_queue_reserves(const GfQueue *queue);
