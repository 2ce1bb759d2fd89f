/* For a replay: what one job holds on a node with GPUs, or all the jobs there. */
#pragma once

#include "model/losses.h"
#include "model/submit.h"
#include "policy/stranding.h"

typedef struct {
    gint64 gpus, parts, cpus, memory;
    gint64 unshared_jobs;                   /* of partitions that do not share cores */
    gint64 used_millicpus, unmeasured_cpus; /* of the jobs whose use is known, and of the others */
    gint64 excess[GF_CAUSE_COUNT];          /* by which the blame for stranded time is shared */
    GfAmount charge;                        /* under `reserve` */
} GfHeldResources;

/* `place` is the node's position among the job's. */
GfHeldResources gf_held_resources_of(const GfHistoryJob *job, guint place,
                                     const GfHistoryNode *node);
void gf_held_resources_add(GfHeldResources *sum, const GfHeldResources *more, int times);
GfFree gf_held_resources_leaves(const GfHeldResources *held, const GfHistoryNode *node);

/* Sets the use of one job's `held`. `cpus_used` is its outcome's. */
void gf_held_resources_set_use(GfHeldResources *held, const GfHistoryJob *job, double cpus_used);
/* The same `held`, had the job asked only for its GPUs and what it is known to use. */
GfHeldResources gf_held_resources_cut_to_use(const GfHeldResources *held, const GfHistoryJob *job,
                                             const GfJobOutcome *outcome);
/* The GPUs that would be stranded if jobs held only the CPUs that they use, and `more` besides. */
gint64 gf_held_resources_strand_by_use(const GfHeldResources *held, const GfHistoryNode *node,
                                       gint64 more);

/* What `stranding` would make of a job that joins `others`, as bits of GfWould. */
guint gf_held_resources_judge(const GfHeldResources *held, const GfHistoryNode *node, GfShare share,
                              const GfHeldResources *others);
