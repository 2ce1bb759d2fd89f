/* Adds one file's records to a snapshot's cluster, which may have some of them already. */
#pragma once

#include "model/snapshot.h"

typedef struct {
    GfSnapshot *snapshot;
    const char *path;
    GHashTable *nodes;      /* name -> its position in the cluster, plus one */
    GHashTable *jobs;       /* id -> likewise */
    GHashTable *partitions; /* their names */
    guint first_job;        /* the position of this file's first job */
    GArray *ambiguous;      /* the ids of the jobs to leave out */
    guint conflicts;
} GfMerge;

void gf_merge_init(GfMerge *merge, GfSnapshot *snapshot, const char *path);
void gf_merge_clear(GfMerge *merge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfMerge, gf_merge_clear)

/* Each takes its record. */
void gf_merge_node(GfMerge *merge, GfNodeState *node);
void gf_merge_partition(GfMerge *merge, GfPartitionState *partition);
void gf_merge_job(GfMerge *merge, GfJob *job);

/* A node of this file or an earlier one, or NULL. */
const GfNodeState *gf_merge_find_node(const GfMerge *merge, const char *name);

/* Says that the file is not whole. `how` follows "it", as in "ends within a job's record". */
void gf_merge_note_cut(GfMerge *merge, const char *how);

/* Turns what was ambiguous into doubts. Fails if the cluster passes a limit. */
gboolean gf_merge_finish(GfMerge *merge, GError **error);
