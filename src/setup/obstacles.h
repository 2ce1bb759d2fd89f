/* The jobs that could lose their GPUs if Slurm's device filter were turned on or off under them. */
#pragma once

#include "setup/plan.h"

/*
 * Why the filter cannot change now, as a clause; or NULL if it can. To turn it on, this asks the
 * other nodes that have GPU jobs which of those are fenced.
 */
char *gf_obstacle_find(const GfPlan *plan, gboolean turns_on);
