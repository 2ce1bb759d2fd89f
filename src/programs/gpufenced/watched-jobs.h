/* The running GPU jobs, and for how long each has not used each of its GPUs. */
#pragma once

#include "ledger/ledger.h"
#include "model/node/gpu-use.h"

/* Moments here are seconds on the monotonic clock, so that setting the time cancels no job. */
gint64 gf_watch_now(void);

/*
 * Sets the gboolean at offset `flag` in the stored entry, and then in this copy of it, so that the
 * plugin runs the hook when the job ends.
 */
void gf_watch_mark_entry(GfEntry *copy, size_t flag);

typedef struct {
    GfJobGpu *use;
    const GfCard *card;
    gint64 last_used;   /* or may have been */
    gint64 idle_before; /* seconds, up to then */
    gboolean is_told;   /* that it is idle, since then */
} GfWatchedGpu;

typedef struct {
    GfEntry *entry;
    GPtrArray *gpus;
    gboolean knows_parts;
    gint64 idle_warned, memory_warned; /* when it was told that it would be cancelled, or 0 */
    gboolean is_told_of_memory, is_cancelled;
} GfWatchedJob;

/* A new, empty list of GfWatchedJob. */
GPtrArray *gf_watched_jobs_new(void);
/* Adds the ledger's new jobs, and drops those that have ended. */
void gf_watched_jobs_follow(GPtrArray *jobs, const GfLedger *ledger);
/* Asks the controller, once for each job on a node with shards, what part of a card it has. */
void gf_watched_jobs_ask_for_parts(GPtrArray *jobs, const GfLedger *ledger);

/* The GPU is in use now, or that cannot be ruled out. It is no longer idle. */
void gf_watched_gpu_set_used(GfWatchedJob *job, GfWatchedGpu *gpu);
/* Finds the GPUs that have been unused for `after` seconds; with 0, none. */
void gf_watched_jobs_judge(const GPtrArray *jobs, gint64 after);
guint gf_watched_jobs_count_idle(const GPtrArray *jobs);
