/*
 * Counts the stranded GPUs of one of this machine's nodes, as `gpufence stranded` does. It asks the
 * controller only if the jobs' own limits show that some may be.
 */
#pragma once

#include "ledger/ledger.h"
#include "model/census.h"

typedef struct GfNodeCount GfNodeCount;

GfNodeCount *gf_node_count_new(void);
void gf_node_count_free(gpointer count);

/*
 * Sets `*census` to one that lasts until the next call, or to NULL if no job is to blame or that is
 * not known. FALSE if it is too soon to say; the caller then calls again a little later.
 */
gboolean gf_node_count_take(GfNodeCount *count, const GfLedger *ledger, const GfGpuList *gpu_list,
                            const GfNodeCensus **census);
