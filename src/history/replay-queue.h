/* For a replay: the partitions, and for which of their nodes GPU jobs are waiting. */
#pragma once

#include "model/history.h"

/* The nodes with GPUs that are in the same partitions. */
typedef struct {
    GPtrArray *partitions;
    gint64 stranded; /* GPUs, as the replay sets it */
    gint64 lines;    /* for these nodes, that have a job in them */
    gint64 waited, waiting_since;
    /* GPU-seconds, as the replay adds them up; all but the first while jobs waited. */
    double seconds_in_use, seconds_stranded, seconds_recoverable, seconds_unmeasured;
} GfPool;

/* A waiting line: the jobs that name the same partitions. */
typedef struct {
    GPtrArray *pools;
    GfShare share;
    gboolean has_only_gpu_nodes;
    gint64 jobs; /* waiting now */
} GfLine;

typedef struct {
    const GfHistory *history;
    const GfSettings *settings;
    GfPool **pool_of; /* by position in the history's partitions; NULL if no GPU node has it */
    GfLine **line_of; /* likewise; made on first use */
    GPtrArray *pools;
    GHashTable *mixed;             /* the partitions that have a node without GPUs */
    gint64 stranded_while_waiting; /* GPUs, in the pools that a job waits for */
    gboolean has_strays;           /* a job has waited for no pool */
} GfLines;

GfLines *gf_lines_new(const GfHistory *history, const GfSettings *settings);
void gf_lines_free(GfLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLines, gf_lines_free)

GfLine *gf_lines_find(GfLines *lines, const GfHistoryJob *job);
/* A job begins to wait (1), or stops (-1). */
void gf_lines_change(GfLines *lines, const GfHistoryJob *job, int change, gint64 now);
void gf_lines_strand(GfLines *lines, GfPool *pool, gint64 more_gpus);

/* For how many seconds in all a job has waited for the pool. */
gint64 gf_pool_waited(const GfPool *pool, gint64 now);
