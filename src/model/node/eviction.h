/* A process that holds GPUs with no right to them, and what `gpufence evict` does about it. */
#pragma once

#include "model/node/node-view.h"

typedef enum {
    GF_EVICT_LEAVE,
    GF_EVICT_NEEDS_FORCE,
    GF_EVICT_END,
    /* What came of GF_EVICT_END. */
    GF_EVICT_ENDED, /* by SIGTERM, or by itself */
    GF_EVICT_KILLED,
    GF_EVICT_SURVIVED,
} GfEvictAction;

typedef struct {
    const GfProcess *process;
    GPtrArray *devices; /* those with `activity`, of the GPUs that are not its own */
    GfVerdict verdict;
    GfActivity activity;        /* the most that it does on a GPU that is not its own */
    gint64 starter;             /* the uid that started its container, or GF_UNKNOWN */
    char *starter_name;         /* or NULL */
    gboolean is_with_container; /* the other processes of its container go with it */
    GfEvictAction action;
    const char *reason; /* why it is left, needs force or has survived; else NULL */
} GfEviction;
