/* Tells jobs of idle GPUs and of too much GPU memory, and cancels them where the site opts in. */
#pragma once

#include "programs/gpufenced/watched-jobs.h"

/* Right after a scan. FALSE if the controller did not answer; the next call tries again. */
gboolean gf_owners_act(GfWatchedJob *job, const GfSettings *settings);
