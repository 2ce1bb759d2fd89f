/* Accounting has no node's shape, so a history is played on the nodes as they are now. */
#include "history/replay.h"

#include "model/gres.h"
#include "policy/census.h"

typedef struct {
    GfHistory *history;
    const GfSnapshot *snapshot;
    GHashTable *sharing;
} Source;

static void add_node(const Source *source, const char *name, const GPtrArray *gres, gint64 cpus,
                     gint64 memory, gint64 sockets, const GPtrArray *partitions)
{
    GfHistory *history = source->history;
    if (gf_names_add(&history->node_names, name) < history->nodes->len)
        return;
    g_autofree char *list = gf_strings_join(partitions, ",");
    GfHistoryNode node = {
        .gpus = MIN(gf_gres_count(gres, "gpu"), G_MAXUINT16),
        .parts = gf_gres_count_shared(gres),
        .cpus = gf_census_counts_cpus(source->sharing, partitions) ? cpus : GF_UNKNOWN,
        .memory = gf_census_counts_memory(source->snapshot->config, memory) ? memory : GF_UNKNOWN,
        .sockets = sockets,
        .share = gf_settings_share(source->snapshot->settings, partitions),
        .partitions = gf_names_add(&history->partitions, list),
    };
    g_array_append_val(history->nodes, node);
}

static void add_controllers_nodes(const Source *source)
{
    GF_FOREACH (const GfNodeState, state, source->snapshot->cluster->nodes) {
        g_autoptr(GPtrArray) gres = gf_gres_items(state->gres);
        add_node(source, state->name, gres, state->cpus, state->memory, state->sockets,
                 state->partitions);
    }
}

static void add_handouts(GfHistory *history, const GfConfig *config)
{
    GF_FOREACH (const GfPartition, partition, config->partitions) {
        guint32 position = gf_names_add(&history->partitions, partition->name);
        g_array_set_size(history->handouts, MAX(history->handouts->len, position + 1));
        g_array_index(history->handouts, GfHandout, position) = gf_handout_of(partition);
    }
}

static void add_declared_nodes(const Source *source)
{
    const GfConfig *config = source->snapshot->config;
    add_handouts(source->history, config);
    g_autoptr(GHashTable) by_node = gf_multimap_new();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    GF_FOREACH (const GfPartition, partition, config->partitions)
        GF_FOREACH (const GfNode, node, partition->nodes)
            gf_multimap_add(by_node, node->name, partition->name);
    GF_FOREACH (const GfNode, node, config->nodes) {
        const GPtrArray *partitions = g_hash_table_lookup(by_node, node->name);
        add_node(source, node->name, node->spec->gres, node->spec->usable_cpus,
                 node->spec->usable_memory, node->spec->sockets, partitions ? partitions : none);
    }
}

GfHistory *gf_history_of_nodes(const GPtrArray *snapshots)
{
    GfHistory *history = gf_history_new();
    for (int pass = 0; pass < 2; pass++) {
        GF_FOREACH (const GfSnapshot, snapshot, snapshots) {
            GfSnapshot parsed = gf_census_parsed(snapshots, snapshot);
            g_autoptr(GHashTable) sharing = gf_census_sharing_partitions(parsed.config);
            Source source = {history, &parsed, sharing};
            if (pass == 0 && snapshot->cluster)
                add_controllers_nodes(&source);
            else if (pass == 1 && snapshot->config)
                add_declared_nodes(&source);
        }
    }
    return history;
}
