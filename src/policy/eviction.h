/* Decides which holders of a node's GPUs may be ended. */
#pragma once

#include "model/node/eviction.h"

/* The uid that started a process's container, or GF_UNKNOWN. */
typedef gint64 GfStarterFinder(const GfProcess *process, gconstpointer data);

/* A GfEviction for each process with no right to a GPU that it holds. They borrow from the view. */
GPtrArray *gf_evictions_plan(const GfNodeView *view, gboolean force, GfStarterFinder *find_starter,
                             gconstpointer data);

/* Whether any of them uses a GPU, or may, and has not been ended. */
gboolean gf_evictions_remain(const GPtrArray *evictions);
