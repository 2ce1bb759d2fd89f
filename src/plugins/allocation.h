/* What slurmd tells a hook: in the prolog's environment, and on its own command line. */
#pragma once

#include "model/roster.h"

/*
 * The GfCard of each GPU that a job has on the roster's node. Outside the prolog, or where its
 * environment cannot be relied on, that takes a question to the controller.
 */
GPtrArray *gf_allocation_read(const GfRoster *roster, gint64 job, gboolean in_prolog,
                              GError **error);

/* The roster of the slurmd with this pid, which is starting. */
GfRoster *gf_allocation_survey_slurmd(gint64 pid);
