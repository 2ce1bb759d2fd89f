/* What a process's cgroups say of it: its job and step, container, login or service. */
#pragma once

#include "model/node/machine.h"

/*
 * Fills in `process` from the text of /proc/PID/cgroup, in the v1, hybrid or v2 layout. A container
 * named `outer`, which may be NULL, is the one in which the whole node runs, and does not count.
 *
 * From Slurm 26.05 a job's cgroup does not give its number. Its path is then returned; else NULL.
 */
char *gf_cgroup_classify(const char *text, const char *outer, GfProcess *process);

/*
 * From the same text, the path under one of v1's controllers; for NULL, the unified one. Or NULL.
 */
char *gf_cgroup_find(const char *text, const char *controller);

/*
 * From the same text, the path of the job's cgroup: in v1's freezer if `legacy`, else in the
 * unified hierarchy. NULL unless it is where the fence looks for it, three names below the root.
 */
char *gf_cgroup_find_job(const char *text, gboolean legacy);
