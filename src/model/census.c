#include "model/census.h"

const char *const gf_gpu_state_names[] = {"in_use", "usable", "stranded", "down", "unknown", NULL};
const char *const gf_cause_names[] = {"cpus", "memory", "whole_node", NULL};
const char *const gf_cause_words[] = {"CPUs", "memory", "whole node", NULL};

void gf_gpu_count_add(GfGpuCount *sum, const GfGpuCount *more)
{
    sum->total += more->total;
    for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++)
        sum->by_state[state] += more->by_state[state];
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
        sum->by_cause[cause] += more->by_cause[cause];
}

GfNodeCensus *gf_node_census_new(const GfNodeState *state)
{
    GfNodeCensus *node = g_new0(GfNodeCensus, 1);
    node->state = state;
    node->culprits = g_array_new(FALSE, FALSE, sizeof(GfCulprit));
    node->excused = g_array_new(FALSE, FALSE, sizeof(GfCulprit));
    return node;
}

void gf_node_census_free(gpointer node)
{
    if (!node)
        return;
    g_array_unref(((GfNodeCensus *)node)->culprits);
    g_array_unref(((GfNodeCensus *)node)->excused);
    g_free(node);
}

GfCensus *gf_census_new(void)
{
    GfCensus *census = g_new0(GfCensus, 1);
    census->nodes = g_ptr_array_new_with_free_func(gf_node_census_free);
    census->partitions = g_ptr_array_new_with_free_func(g_free);
    census->shares = g_array_new(FALSE, FALSE, sizeof(GfShareCount));
    census->blocked = g_array_new(FALSE, FALSE, sizeof(GfBlockedJob));
    census->caveats = gf_strings_new();
    return census;
}

void gf_census_free(GfCensus *census)
{
    if (!census)
        return;
    g_ptr_array_unref(census->nodes);
    g_ptr_array_unref(census->partitions);
    g_array_unref(census->shares);
    g_array_unref(census->blocked);
    g_ptr_array_unref(census->caveats);
    g_free(census);
}
