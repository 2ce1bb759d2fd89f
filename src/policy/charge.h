/* What `reserve` charges a job to the spare GRES. */
#pragma once

#include "policy/spread.h"

typedef struct {
    GfAmount amount; /* on each node */
    GfPins pins;     /* without which the amount would not cover what Slurm may give */
    gint64 nodes;
    gboolean is_payable; /* enough nodes have that much to spare */
} GfCharge;

/*
 * One amount covers every candidate, as Slurm may choose any. It is for the fewest nodes from
 * `nodes` on that can pay it; if there are none, it is for `nodes` and is not payable.
 */
GfCharge gf_charge_find(const GfDemand *demand, const GArray *candidates, gint64 nodes);

/* Why a charge is not payable, as a sentence. */
char *gf_charge_explain(const GfCharge *charge);

/*
 * A step inherits its job's GRES, so steps that each inherit a whole charge would run in turn.
 * Returns by how many tasks the charge is best divided and charged for each task, or 0.
 */
gint64 gf_charge_tasks(const GfDemand *demand, const GfCharge *charge);
