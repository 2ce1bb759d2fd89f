/* What slurmd tells a hook: in the prolog's environment, and on its own command line. */
#pragma once

#include "fence/jobs.h"

/* Makes the node's GPU list, if it was lost or could not be finished when slurmd started. */
void gf_allocation_ensure_gpu_list(GfLocalJob *job);

/*
 * The GfCard of each GPU that a job has on this node. Outside the prolog, or where its environment
 * cannot be relied on, that takes a question to the controller.
 */
GPtrArray *gf_allocation_read(GfLocalJob *job, gboolean in_prolog, GError **error);

/* The GPU list of the slurmd with this pid, which is starting. */
GfGpuList *gf_allocation_survey_slurmd(gint64 pid);
