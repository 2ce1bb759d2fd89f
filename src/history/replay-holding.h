/* For a replay: what one job holds on a node with GPUs, or all the jobs there. */
#pragma once

#include "model/losses.h"
#include "model/submit.h"
#include "policy/stranding.h"

typedef struct {
    gint64 gpus, parts, cpus, memory;
    gint64 excess[GF_CAUSE_COUNT]; /* by which the blame for stranded time is shared */
    GfAmount charge;               /* under `reserve` */
} GfHolding;

/* `place` is the node's position among the job's. */
GfHolding gf_holding_of(const GfPastJob *job, guint place, const GfPastNode *node);
void gf_holding_add(GfHolding *sum, const GfHolding *more, int times);
GfFree gf_holding_leaves(const GfHolding *held, const GfPastNode *node);

/* What `stranding` would make of a job that joins `others`, as bits of GfWould. */
guint gf_holding_judge(const GfHolding *held, const GfPastNode *node, GfShare share,
                       const GfHolding *others);
