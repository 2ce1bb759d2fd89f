/* Stranded GPU time over a stretch of history. history/replay.h works it out. */
#pragma once

#include "model/advice.h"
#include "model/census.h"
#include "model/history.h"

/* In GPU-seconds. */
typedef struct {
    double all;
    double while_waiting; /* the part during which a GPU job waited for a partition of the node */
} GfLoss;

/* A day, week, partition, user, request shape, or what a policy does. */
typedef struct {
    char *name; /* NULL for a policy, and for GPUs that no job stranded */
    GfLoss loss;
    gint64 jobs;     /* that stranded any, or that the policy acts on */
    double capacity; /* of a day or week: the GPU-seconds that it had */
} GfLossRow;

typedef enum {
    GF_BY_DAY,
    GF_BY_WEEK,
    GF_BY_PARTITION,
    GF_BY_USER,
    GF_BY_SHAPE,
    GF_BREAKDOWN_COUNT,
} GfBreakdown;

/* What the submit policy would have done with a job. */
typedef enum {
    GF_WOULD_STOP_NO_GPU,    /* no_gpu = warn or reject */
    GF_WOULD_STOP_STRANDING, /* stranding = warn or reject */
    GF_WOULD_REFUSE_RESERVE, /* stranding = reserve */
    GF_WOULD_QUEUE_RESERVE,
    GF_WOULD_COUNT,
} GfWould;

typedef struct {
    GfLoss loss;
    float cpus_used;     /* on average, on all its nodes together; below 0 if it is not known */
    guint32 memory_used; /* MiB at the peak, likewise; 0 if it is not known */
    float excused;       /* stranded while jobs waited, by what it got unasked; not in `loss` */
    float by_cpus;       /* of that and the loss while jobs waited, the part for lack of CPUs */
    guint8 would;        /* a bit for each GfWould */
    guint8 has_run;      /* on a node with GPUs, in the time looked at */
    /* Each on some node. */
    guint8 is_whole_node, is_over_shares, is_excused;
    guint8 uses_past_part; /* it is known to use more than its GPUs' even part of the node */
    guint8 strands_by_use; /* it would strand GPUs alone even if it held only what it used */
} GfJobOutcome;

/* A job that takes more than this many times as long counts as slowed. */
#define GF_SLOWED 1.1F

/* A job that ran on a node whose jobs held more CPUs than it has. These are estimates. */
typedef struct {
    guint32 position; /* among the history's jobs */
    float added;      /* its GPU-seconds for which unshared cores had no room */
    float slowdown;   /* how many times as long it took; below 0 if its use is not known */
    float lost;       /* the GPU-seconds that this cost */
} GfCrowdedJob;

typedef struct {
    GfHistory *history;
    gint64 since, until;
    GfShare share; /* that of all nodes; if they differ, the site's own */
    gint64 jobs;   /* that ran on nodes with GPUs in that time */
    double capacity, in_use;
    GfLoss stranded, by_cause[GF_CAUSE_COUNT];
    /*
     * Of the time stranded while jobs waited: that for which the node's unused cores would have
     * given a GPU its share; and that for which they might, as some job's use is not known.
     */
    double recoverable, unmeasured;
    gboolean has_use;                    /* some job's use of CPUs is known */
    GPtrArray *rows[GF_BREAKDOWN_COUNT]; /* GfLossRow: times in their order, the rest worst first */
    GfLossRow would[GF_WOULD_COUNT];
    GfJobOutcome *outcomes; /* of each of the history's jobs */
    GArray *notable; /* guint32: those that stranded GPUs or that a policy catches, worst first */

    GPtrArray *figures; /* GfPartitionFigures, of each partition with GPUs */
    GArray *crowded;    /* GfCrowdedJob */
    GArray *hurt;       /* guint32: those of `crowded` that were slowed or timed out, worst first */
    GfSharingOutcome sharing;
    GfAdvice *advice; /* NULL until the caller of the replay sets it */
} GfLosses;

/* Takes the history. */
GfLosses *gf_losses_new(GfHistory *history);
void gf_losses_free(GfLosses *losses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLosses, gf_losses_free)

/* Appends a row, which takes `name`. */
GfLossRow *gf_losses_add_row(GfLosses *losses, GfBreakdown breakdown, char *name);
void gf_loss_add(GfLoss *sum, GfLoss more, double times);

/* What a job had on each of its nodes: "1 GPU, 20 CPUs, 4G". */
char *gf_history_job_shape(const GfHistoryJob *job, gboolean is_whole_node);
/* "17", or "17_3" for a task of an array. */
char *gf_history_job_id(const GfHistoryJob *job);

/*
 * Whether the job hit its time limit with less work done than the limit gives on unshared cores.
 * One whose use is not known may have run at half speed.
 */
gboolean gf_crowded_job_is_cut_short(const GfCrowdedJob *crowded, const GfHistoryJob *job);
