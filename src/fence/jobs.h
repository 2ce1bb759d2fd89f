/*
 * A job's life on this node, as its hooks drive it: its prolog, each step, and its end. A hook
 * changes only its own job's entry and grant, under that job's lock, so it waits for no other job.
 */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"
#include "ledger/types/step.h"

typedef struct {
    const char *node;
    gint64 id, uid;
    GfState *state;      /* the mode and the settings; an empty one if none is stored */
    GfGpuList *gpu_list; /* these three may be NULL */
    GfKernel *kernel;
    GfEntry *entry;
    gboolean is_locked_out; /* the ledger is a later release's, or the job's lock was not free */
    int lock, node_lock;
    GPtrArray *notices;        /* the text of each that was logged */
    gboolean step_is_filtered; /* by Slurm: the step that was planned last */
} GfLocalJob;

#define GF_STEP_IS_LEFT "a step of job %" PRId64 " runs without the fence: %s"

/* Reads the node's mode and settings, which is all that gf_local_job_end() needs. */
GfLocalJob *gf_local_job_open(const char *node, gint64 id, gint64 uid);
/* Reads the GPU list and the job's entry, without a lock. */
void gf_local_job_read(GfLocalJob *job);
void gf_local_job_free(GfLocalJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLocalJob, gf_local_job_free)

/* Takes the job's lock unless it has it, and reads the entry again. Logs a failure. */
gboolean gf_local_job_lock(GfLocalJob *job);
void gf_local_job_unlock(GfLocalJob *job);
void gf_local_job_notice(GfLocalJob *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Makes the entry, with copies of `cards`, unless the job is running with one. */
void gf_local_job_begin(GfLocalJob *job, const GPtrArray *cards);
/* Drops its entry and grant if it has them, with a notice. */
void gf_local_job_leave_to_slurm(GfLocalJob *job, const char *cause);
/* Rebuilds a lost entry, if the kernel has a grant for the job's cgroup. */
void gf_local_job_recover(GfLocalJob *job, const char *cgroup);

/*
 * For a step of a job that has an entry, and has not ended. The first ties the entry to `cgroup`,
 * which gives the job its grant. The caller must be in the job, and under Slurm's filter for it.
 */
GfStepTreatment gf_local_job_plan_step(GfLocalJob *job, const char *cgroup);

/* Revokes its leases and its grant. The entry stays for a transaction to retire. */
void gf_local_job_end(GfLocalJob *job);
