/* The processes in a job's cgroup, or in one below it. */
#pragma once

#include "ledger/types/entry.h"

/* Each is a GfProcess. `cgroup` may be NULL. */
GPtrArray *gf_job_processes_read(const char *cgroup);

/* Whether one of a job's steps is running. */
gboolean gf_entry_has_step(const GfEntry *entry);
/* The same, of a job that has not ended. */
gboolean gf_entry_is_running(const GfEntry *entry);

/* Fails on a kernel that lacks what the functions below need. */
gboolean gf_job_processes_can_signal(GError **error);
/* Neither reaches a later process with the same pid. */
gboolean gf_job_process_signal(const GfProcess *process, int number);
gboolean gf_job_process_kill(const GfProcess *process);
/* Until it has exited, or g_get_monotonic_time() reaches `deadline`. Returns whether it has. */
gboolean gf_job_process_await(const GfProcess *process, gint64 deadline);
/* Returns whether there were any. */
gboolean gf_job_processes_kill(const char *cgroup);
