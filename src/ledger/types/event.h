/* What the fence saw or did: a line of its log, or a visit to a job's GPU. */
#pragma once

#include "base/record.h"

typedef enum {
    GF_OUTCOME_NOTICE, /* of the fence itself; `text` is all that it says */
    GF_OUTCOME_DENIED,
    GF_OUTCOME_WOULD_DENY,
    GF_OUTCOME_ALLOWED,       /* outside every job: root, or the GPU's owner under own_gpus */
    GF_OUTCOME_LEFT_TO_SLURM, /* in a job that has no grant, or a step that is not fenced */
    GF_OUTCOME_HELD,          /* it was found with the GPU open */
    GF_OUTCOME_SHARED,        /* Slurm gave its job the same GPU */
    GF_OUTCOME_LEFTOVER,
    GF_OUTCOME_KILLED,
} GfOutcome;
extern const char *const gf_outcome_names[];

typedef struct {
    GfOutcome outcome;
    gint64 time, last; /* of the first and the latest, in seconds since 1970 */
    gint64 count;
    gint64 reported; /* how many of `count` have been passed on, to the journal or to the job */
    gint64 uid;
    char *user; /* filled in only where no lock is held, as the name service may hang */
    gint64 pid; /* of the latest */
    char *command;
    gint64 job;
    char *gpu;
    char *text; /* why */
} GfEvent;
GF_DECLARE_RECORD(GfEvent, gf_event);

/* How much a list of events may hold. */
typedef struct {
    gint64 window;  /* for this many seconds, repeats of an event are counted in it */
    guint per_user; /* within a window; that user's further events are counted in one */
    guint total;    /* the oldest then go */
} GfEventLimits;

/* One event that happens now. */
GfEvent *gf_event_new(GfOutcome outcome);
/* Whether they differ only in their times, counts and pids. */
gboolean gf_event_is_like(const GfEvent *a, const GfEvent *b);
/* Adds a copy of `event`, or counts it in one like it. */
void gf_events_add(GPtrArray *events, const GfEvent *event, GfEventLimits limits);
/* "pid 42 (alice, "python3") of job 7" */
char *gf_event_describe_process(const GfEvent *event);
/* One printable line, without the time. */
char *gf_event_describe(const GfEvent *event);
