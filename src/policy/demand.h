/* The one normal form of a request, whichever way it asks. */
#pragma once

#include "model/request.h"
#include "policy/site.h"

/*
 * More CPUs, tasks or GPUs than any node has. Counts stop here, so that products cannot overflow.
 */
#define GF_DEMAND_LIMIT (G_GINT64_CONSTANT(1) << 24)

typedef struct {
    GfJobRequest job; /* with the counts that Slurm derives from the others filled in */
    gint64 gpus_per_job, gpus_per_node, gpus_per_task;
    gint64 gpus_per_socket; /* with which Slurm may give a node other than `gpus_per_node` */
    gint64 shards, mps;     /* on each node */
    gint64 cpus_per_gpu, memory_per_gpu;
    GPtrArray *gres; /* GfGres: all that it asks for, at whichever level, but for the spares */

    gboolean has_range; /* of nodes, as in -N2-4 */
    /* In a list of partitions, Slurm can apply one's defaults in another. */
    gint64 listed_cpus_per_gpu, listed_max_memory_per_cpu;
} GfDemand;

/* The request must outlive the demand. Fails if a list cannot be read. */
gboolean gf_demand_init(GfDemand *demand, const GfJobRequest *request, GError **error);
void gf_demand_clear(GfDemand *demand);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfDemand, gf_demand_clear)

/*
 * In a list of partitions Slurm mixes their defaults, and can end up giving all of a node's memory.
 * So where one of `queues` reserves, the demand takes the worst of them, and the first one's
 * memory. Returns that memory, which must be written into the job; all 0 if there is no need.
 */
GfJobDefaults gf_demand_settle_defaults(GfDemand *demand, const GPtrArray *queues);

/* Whether it asks for a GPU, whole or in part. */
gboolean gf_demand_has_gpu(const GfDemand *demand);
