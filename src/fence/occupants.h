/* The processes in a job's cgroup, or in one below it. */
#pragma once

#include "model/entry.h"

/* Each is a GfProcess. `cgroup` may be NULL. */
GPtrArray *gf_occupants_read(const char *cgroup);
gboolean gf_occupants_have_stepd(const GPtrArray *processes);

/* Whether one of a job's steps is running. */
gboolean gf_entry_has_step(const GfEntry *entry);
/* Whether a program has been started in a job's cgroup, and is still there. */
gboolean gf_cgroup_has_task(const char *cgroup);

gboolean gf_occupant_kill(const GfProcess *process);
/* Returns whether there were any. */
gboolean gf_occupants_kill(const char *cgroup);
