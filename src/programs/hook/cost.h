/* The line with which a job ends if it stranded GPUs, and left most of what it held unused. */
#pragma once

#include "fence/jobs.h"

/* At a step's end: tells the job, once, if this is its end too. */
void gf_cost_tell(GfLocalJob *job, gboolean is_script, gboolean has_failed);
