/* What Slurm gives a job on one node. It follows select/cons_tres, and errs towards more. */
#pragma once

#include "policy/candidates.h"

typedef struct {
    gint64 tasks, gpus; /* the second are whole ones */
    GfAmount held;      /* its memory is 0 if the scheduler does not count it */
    gboolean all_memory;
} GfFootprint;

/* With that many tasks and GPUs on the node. The result may be more than the node has. */
GfFootprint gf_footprint(const GfDemand *demand, const GfCandidate *where, gint64 tasks,
                         gint64 gpus);

/* On the busiest node, if the job is spread evenly over `nodes`. */
GfFootprint gf_footprint_even(const GfDemand *demand, const GfCandidate *where, gint64 nodes);

gboolean gf_footprint_fits(GfFootprint footprint, const GfNodeType *shape);

/* From --cpus-per-gpu or DefCpuPerGPU. 0 if neither applies. */
gint64 gf_footprint_cpus_per_gpu(const GfDemand *demand, const GfCandidate *where);

/* How many CPUs the partition gives out at a time there: a core's, or a socket's. */
gint64 gf_candidate_cpu_unit(const GfCandidate *where);
