/*
 * Counts GPUs in use, usable, stranded and down, for the rule, the command, the page and metrics.
 */
#pragma once

#include "model/census.h"
#include "model/snapshot.h"

/*
 * Of snapshots with settings. A node is counted from the first that has its record. The first one's
 * `config` stands in for those that are not parsed.
 */
GfCensus *gf_census_take(const GPtrArray *snapshots);

/* A shallow copy of one of them, with that stand-in if it needs it. */
GfSnapshot gf_census_parsed(const GPtrArray *snapshots, const GfSnapshot *snapshot);

/* One node of a snapshot's cluster, or NULL if it has no GPU. */
GfNodeCensus *gf_census_of_node(const GfSnapshot *snapshot, const GfClusterIndex *index,
                                const GfNodeState *state);

/* The setting that gave one of a node's excused jobs what it holds. NULL if it is a default. */
const GfPair *gf_census_excuse(const GfNodeCensus *node, const GfCulprit *job);

/* How many jobs a core can take on a node in these partitions, by their OverSubscribe=FORCE. */
gint64 gf_census_jobs_per_core(const GfConfig *config, const GPtrArray *partitions);

typedef struct {
    gint64 jobs_per_core; /* 1 while a job with unshared cores runs */
    gint64 all;           /* with each core that often */
    gint64 for_one_job;   /* at least: Slurm keeps that many sets of the cores, and a job has one */
    gboolean has_unshared_job,
        has_sharing_job; /* of a partition without FORCE, or with FORCE:2 up */
} GfFreeCpus;
GfFreeCpus gf_census_free_cpus(const GfConfig *config, const GfNodeState *state,
                               const GPtrArray *jobs_on_node);

/* Whether the scheduler runs out of the memory of a node with that much. */
gboolean gf_census_counts_memory(const GfConfig *config, gint64 memory);

/* Why a node's GPUs are GF_GPU_UNKNOWN. */
#define GF_CENSUS_AMBIGUOUS                                                                        \
    "the saved text is ambiguous: it does not say how many GPUs are in use; save it with "         \
    "`scontrol -d show node`"

/* Adds to `blocked` the cluster's pending jobs that stranded GPUs among `nodes` could run. */
void gf_census_find_blocked(const GfCluster *cluster, const GPtrArray *nodes, GArray *blocked);
