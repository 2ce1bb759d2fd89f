/* For the advice: what a partition is set to, and the settings that it could be given. */
#pragma once

#include "model/losses.h"
#include "model/snapshot.h"
#include "policy/advice-choice.h"

typedef struct {
    GfPartitionFacts facts;
    const GfPartition *partition; /* NULL if the files do not have it */
    gboolean has_plugin;
    gboolean is_set_otherwise; /* gpufence.conf has another response than `warn` */
    gboolean is_unsure;        /* the files do not show whether sharing does harm */
    char *harm, *cure;         /* clauses, if it does */
    GfJobDefaults defaults;    /* the ones for a GPU, with `can_default` */
    GPtrArray *specs;          /* GfNodeSpec: the lines of its GPU nodes */
    gint64 restricted_cores;   /* with `can_restrict` */
} GfPartitionOptions;

/* It borrows from the snapshot, which must be parsed. */
GfPartitionOptions gf_partition_options(const GfSnapshot *snapshot, const GfLosses *losses,
                                        const GfPartitionFigures *figures);
void gf_partition_options_clear(GfPartitionOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfPartitionOptions, gf_partition_options_clear)
