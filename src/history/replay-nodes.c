/* Accounting has no node's shape, so a history is played on the nodes as they are now. */
#include "history/replay.h"

#include "base/text.h"
#include "model/gres.h"
#include "policy/census.h"
#include "policy/share.h"

typedef struct {
    GfHistory *history;
    const GfSnapshot *snapshot;
} Source;

static gboolean hides_parts(const GfConfig *config, const GPtrArray *gres)
{
    const char *recorded =
        gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "AccountingStorageTRES"));
    return (gf_gres_count(gres, "shard") > 0 && !gf_text_list_has(recorded, "gres/shard")) ||
           (gf_gres_count(gres, "mps") > 0 && !gf_text_list_has(recorded, "gres/mps"));
}

/* "a100", or "a100 or v100" for a node with both. */
static char *name_model(const GPtrArray *gres)
{
    g_autoptr(GPtrArray) types = gf_strings_new();
    GF_FOREACH (const GfGres, item, gres)
        if (item->type && g_str_equal(item->name, "gpu"))
            gf_strings_add_once(types, item->type);
    return gf_strings_join(types, " or ");
}

static void add_node(const Source *source, const char *name, const GPtrArray *gres, gint64 cpus,
                     gint64 memory, gint64 sockets, const GPtrArray *partitions)
{
    GfHistory *history = source->history;
    const GfConfig *config = source->snapshot->config;
    if (gf_names_add(&history->node_names, name) < history->nodes->len)
        return;
    g_autofree char *list = gf_strings_join(partitions, ","), *model = name_model(gres);
    GfHistoryNode node = {
        .gpus = MIN(gf_gres_count(gres, "gpu"), G_MAXUINT16),
        .parts = gf_gres_count_shared(gres),
        .cpus = MIN(cpus, G_MAXUINT32),
        .memory = gf_census_counts_memory(config, memory) ? memory : GF_UNKNOWN,
        .sockets = sockets,
        .jobs_per_core = gf_census_jobs_per_core(config, partitions),
        .hides_parts = hides_parts(config, gres),
        .partitions = gf_names_add(&history->partitions, list),
        .model = gf_names_add(&history->models, model),
    };
    if (node.gpus > 0) {
        GfSourcedShare sourced = gf_share_on_node(source->snapshot->settings, config, partitions,
                                                  node.gpus, (GfAmount){cpus, memory});
        node.share = sourced.share;
        gf_share_count(history->shares, sourced);
    }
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
        g_array_index(history->handouts, GfHandout, position) =
            gf_handout_of(gf_partition_in_effect(partition));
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
            Source source = {history, &parsed};
            if (pass == 0 && snapshot->cluster)
                add_controllers_nodes(&source);
            else if (pass == 1 && snapshot->config)
                add_declared_nodes(&source);
        }
    }
    return history;
}

/* A job with shards has them on each of its nodes. */
static gboolean is_where_parts_are_hidden(const GfHistory *history, const GfHistoryJob *job)
{
    for (guint place = 0; place < job->places; place++) {
        guint32 on = g_array_index(history->places, guint32, job->first_place + place);
        if (!g_array_index(history->nodes, GfHistoryNode, on).hides_parts)
            return FALSE;
    }
    return job->places > 0 && job->gpu_nodes == job->nodes;
}

void gf_history_mark_hidden_parts(GfHistory *history)
{
    /* One job that shows a shard proves that they are recorded, whatever slurm.conf says. */
    for (guint i = 0; i < history->jobs->len; i++) {
        const GfHistoryJob *job = &g_array_index(history->jobs, GfHistoryJob, i);
        if (job->parts > 0 && is_where_parts_are_hidden(history, job))
            return;
    }
    gboolean any = FALSE;
    for (guint i = 0; i < history->jobs->len; i++) {
        GfHistoryJob *job = &g_array_index(history->jobs, GfHistoryJob, i);
        job->may_have_parts = job->gpus == 0 && is_where_parts_are_hidden(history, job);
        any |= job->may_have_parts;
    }
    if (any)
        gf_strings_add_once(history->caveats,
                            "accounting shows no shards or MPS, so on nodes that have them a job "
                            "that shows no GPU counts as having one shard, and its wait does not "
                            "count; add gres/shard or gres/mps to AccountingStorageTRES");
}
