/*
 * Past jobs from Slurm's accounting, packed so that millions fit, and the nodes that they ran on.
 */
#pragma once

#include "model/handout.h"
#include "model/share.h"

/* Names, each kept once and known by its position. Position 0 is "", for one that is not known. */
typedef struct {
    GPtrArray *names;
    GHashTable *positions;
} GfNames;

guint32 gf_names_add(GfNames *names, const char *name);
/* 0 if it is not there. */
guint32 gf_names_find(const GfNames *names, const char *name);

/* A node as it is configured. Memory that the scheduler does not run out of is unknown. */
typedef struct {
    gint64 gpus, parts, cpus, memory, sockets;
    gint64 jobs_per_core;
    gboolean hides_parts; /* slurm.conf does not show that accounting records its shards or MPS */
    GfShare share;
    guint32 partitions; /* their comma list, in the history's `partitions` */
    guint32 model;      /* its GPUs' types, in the history's `models` */
} GfHistoryNode;

#define GF_NO_TASK G_MAXUINT32

/* One run of a job. A time of 0 is one that never came. */
typedef struct {
    guint32 id, task;
    guint32 user, account, partition;
    guint32 model; /* 0 unless accounting has its GPUs' type */
    guint32 eligible, start, end;
    guint32 gpus, parts, cpus, memory; /* on all its nodes together; parts are shards or MPS */
    guint32 nodes, gpu_nodes;          /* over which its CPUs and memory spread, and its GPUs */
    guint32 asked;                     /* GPUs on each node, or 0 if that is not known */
    guint32 limit;                     /* seconds, or GF_UNLIMITED; 0 if it is not known */
    guint8 timed_out;
    guint8 may_have_parts;       /* it shows no GPU, but accounting would not show a shard */
    guint32 first_place, places; /* its stretch of the history's `places` */
} GfHistoryJob;

/* A step of a run that had GPUs. */
typedef struct {
    guint32 id, task, job_start; /* the run's */
    guint32 name;                /* a hash, which tells it from the run's other steps */
    guint32 start, end;
    guint32 gpus; /* 0 if that is not known */
    gint32 load;  /* gres/gpuutil: 100 for each GPU that was fully busy; or GF_UNKNOWN */
} GfHistoryStep;

/* The CPUs and memory that a step used, on all its nodes together. */
typedef struct {
    guint32 id, task, job_start; /* the run's */
    guint32 name;                /* as above */
    guint32 start, end;
    float cpus;     /* on average; below 0 if that is not known */
    guint32 memory; /* MiB at its tasks' peaks; 0 if that is not known */
} GfStepUse;

/* What a history is read for. Each has all of those before it. */
typedef enum {
    GF_DETAIL_JOBS,
    GF_DETAIL_ACCOUNTS,
    GF_DETAIL_STEPS,
} GfDetail;

/* Why a line was left out. */
typedef enum {
    GF_FLAW_NONE,
    GF_FLAW_FIELDS,
    GF_FLAW_CUT,
    GF_FLAW_ID,
    GF_FLAW_TIME,
    GF_FLAW_TRES,
    GF_FLAW_REQUEST,
    GF_FLAW_NODES,
    GF_FLAW_COUNT,
} GfFlaw;

/* What became of the lines that were read. */
typedef struct {
    gint64 jobs, steps;
    gint64 left_out[GF_FLAW_COUNT], first_left_out[GF_FLAW_COUNT]; /* the second are line numbers */
    gint64 on_unknown_nodes;
    gboolean has_gpus; /* some job shows one */
} GfReadCount;

#define GF_NO_GPUS_RECORDED                                                                        \
    "no job shows a GPU; Slurm records them only with AccountingStorageTRES=gres/gpu"

gint64 gf_read_count_left_out(const GfReadCount *count);
/* "3 lines left out: 2 with too few or too many fields (first: line 7), ...", or NULL for none. */
char *gf_read_count_describe(const GfReadCount *count);

typedef struct {
    GfDetail detail;
    gboolean wants_use;
    GArray *uses; /* GfStepUse, with `wants_use` */
    GfNames node_names;
    GArray *nodes; /* GfHistoryNode, by position in `node_names`; those without GPUs too */
    GfNames users, accounts, partitions, models;
    GArray *handouts; /* GfHandout, by position in `partitions`, as far as those are known */
    GArray *shares;   /* GfShareCount, of the nodes with GPUs */
    GfNames unknown_nodes;

    GArray *jobs;       /* GfHistoryJob: those that ran on a node with GPUs, or waited for GPUs */
    GArray *places;     /* guint32: positions of nodes with GPUs */
    GArray *steps;      /* GfHistoryStep */
    gint64 first, last; /* the earliest and the latest moment that any record names */
    GfReadCount count;
    gboolean is_partial;   /* it is known to lack jobs, or their waits */
    gboolean lacks_states; /* of some jobs, it does not say how they ended */
    GPtrArray *caveats;    /* sentences, which name nobody */
} GfHistory;

GfHistory *gf_history_new(void);
void gf_history_free(GfHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfHistory, gf_history_free)

/* What the job's partition gives unasked; nothing if it is not known. */
const GfHandout *gf_history_handout(const GfHistory *history, const GfHistoryJob *job);
