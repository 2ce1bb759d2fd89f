/* What a site should do about stranded GPUs, and the figures for it. A part of losses.h. */
#pragma once

#include "base/base.h"

typedef enum {
    GF_ACTION_NOTHING,
    GF_ACTION_DEFAULT,
    GF_ACTION_WARN,
    GF_ACTION_REJECT,
    GF_ACTION_SHARE_CORES,
    GF_ACTION_RESTRICTED_CORES,
    GF_ACTION_RESERVE,
    GF_ACTION_UNSHARE_CORES,
} GfAction;
/* "nothing", "default", "share-cores" and so on. */
extern const char *const gf_action_names[];

typedef struct {
    GfAction action;
    char *partition;     /* NULL if it is about none */
    double at_stake;     /* GPU-seconds; below 0 if that is not known */
    char *headline;      /* an order, in lower case: "share cores in partition gpu" */
    char *reason, *risk; /* sentences */
    GPtrArray *commands; /* for root's shell on the controller, in their order */
} GfAdvice;

void gf_advice_free(GfAdvice *advice);

/* What shared cores did. All but the counts of jobs that ran and timed out are estimates. */
typedef struct {
    double added;         /* GPU-seconds in use beyond what unshared cores had room for */
    double unmeasured;    /* the part of that in jobs whose use of CPUs is not known */
    double slowed_away;   /* GPU-seconds that jobs lost by running more slowly */
    gint64 jobs;          /* that ran on a node whose jobs held more CPUs than it has */
    gint64 measured_jobs; /* of those: with their use known */
    gint64 slowed;        /* of those, by more than a tenth */
    gint64 timed_out;     /* of those `jobs`: ended at their time limit */
    gint64 cut_short;     /* of those: slowed by more than their grace made up for */
    double in_cut_short;  /* the GPU-seconds that those had */
    gint64 grace;         /* minutes with which none would have been cut short */
} GfSharingOutcome;

/* A partition's history. Times are GPU-seconds, and stranded time is that while jobs waited. */
typedef struct {
    char *name; /* NULL for the nodes whose partitions are not known */

    /* On its nodes, whichever partition's jobs were there. */
    double in_use, stranded;
    double recoverable, unmeasured; /* as in GfLosses */
    gboolean overlaps;              /* some of them are in another partition too */

    /* Of its jobs. */
    gint64 jobs, gpu_jobs;
    gint64 over_shares;    /* GPU jobs that held more than their GPUs' shares */
    double by_defaults;    /* stranded by GPU jobs that held only what it gives unasked */
    gint64 defaulted;      /* those jobs */
    gint64 need_defaults;  /* of those: known to have used more than their GPUs' part of a node */
    double by_lone;        /* stranded by jobs that do so alone on a node */
    gint64 lone;           /* those jobs */
    gint64 lone_wasteful;  /* of those: known to strand none had they asked for what they used */
    gint64 lone_needy;     /* and known to strand some even so */
    double by_no_gpu;      /* stranded by jobs with no GPU */
    double by_no_gpu_cpus; /* the part of that for which they took the CPUs */
    gint64 past_spare;     /* jobs that `reserve` would refuse */
    gint64 grace;          /* minutes that its jobs would need on shared cores; or GF_UNKNOWN */
    GfSharingOutcome sharing;
} GfPartitionFigures;
