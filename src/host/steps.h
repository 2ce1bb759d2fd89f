/*
 * The cgroups of a job's steps. The fence holds a step to its job's GPUs only if the step's cgroup
 * is marked, which says that its numbers fit. Paths are below gf_cgroups_job_mount().
 */
#pragma once

#include "model/node/machine.h"

/* The cgroup of the step that a process is in, from the text of /proc/PID/cgroup. Or NULL. */
char *gf_step_find(const char *cgroups, const char *job_cgroup);
/* The extern step has no numbers, so it needs no mark. */
gboolean gf_step_is_extern(const char *step);

gboolean gf_step_mark(const char *step);
/* Marks each step that a job has now. */
gboolean gf_steps_mark_all(const char *job_cgroup);
/* Whether the job has a batch script here, or salloc's shell. That outlasts its other steps. */
gboolean gf_steps_have_script(const char *job_cgroup);
gboolean gf_steps_have_extern(const char *job_cgroup);
/* Whether a program has been started in a step other than the extern one, and is still there. */
gboolean gf_steps_have_task(const char *job_cgroup);
/* The same, in a step without a mark. */
gboolean gf_steps_have_unmarked_task(const char *job_cgroup);

/* FALSE for slurmstepd, for a child of it that has yet to run its task, and for its hook. */
gboolean gf_process_is_task(const GfProcess *process);
