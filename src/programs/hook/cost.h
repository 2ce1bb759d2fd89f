/* The line with which a job ends if it stranded GPUs, and left most of what it held unused. */
#pragma once

#include "fence/jobs.h"

/* At the end of a step that no script outlasts: tells the job, once. */
void gf_cost_tell(GfLocalJob *job, gboolean has_failed);
