/*
 * The comment in slurm.conf that keeps a partition's values from before --share-cores. It is there,
 * and not in the record, so that a change made with patch(1) or on another machine is undone too.
 */
#pragma once

#include "model/snapshot.h"

typedef struct {
    GfSpan line;
    char *partition;
    char *sharing, *grace; /* OverSubscribe and OverTimeLimit on its own line; NULL if unset */
} GfCoresMark;

/* Each GfCoresMark in the snapshot's slurm.conf and what that includes. */
GPtrArray *gf_cores_marks_read(const GfSnapshot *snapshot);
/* NULL if the partition has none. */
const GfCoresMark *gf_cores_marks_find(const GPtrArray *marks, const char *partition);

/* The comment, with its line end. NULL if a name or a value could not be read back from it. */
char *gf_cores_mark_print(const GfCoresMark *mark);
