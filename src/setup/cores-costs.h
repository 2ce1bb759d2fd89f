/* What sharing a partition's cores, or ceasing to, does to its jobs. */
#pragma once

#include "setup/plan.h"

/* Adds notes on what it costs, for a partition that now shares. `is_new`: it did not before. */
void gf_cores_note_costs(GfPlan *plan, const GfPartition *partition, gboolean is_new);

/* Names the running jobs that a grace of only `minutes` would kill at once; NULL if none. */
char *gf_cores_find_overdue(const GfPlan *plan, const GfPartition *partition, gint64 minutes);

/*
 * Why the partition's grace must stay for now, or NULL. `was_sharing`: the controller has yet to
 * learn that the sharing is over.
 */
char *gf_cores_find_need_for_grace(const GfPlan *plan, const GfPartition *partition,
                                   gboolean was_sharing);
