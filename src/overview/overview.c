#include "overview/overview.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "policy/census.h"

#include <string.h>

#define MAX_CHOICES_NAMED 12

static gboolean add_nodes(GfOverview *overview, GHashTable *seen, const GfSnapshot *snapshot,
                          GError **error)
{
    const GfCluster *cluster = snapshot->cluster;
    g_autoptr(GHashTable) cache = gf_overview_cache_new();
    GfClusterIndex *index = NULL;
    GF_FOREACH (GfNodeState, state, cluster->nodes) {
        if (!g_hash_table_add(seen, state->name))
            continue;
        if (!index)
            g_ptr_array_add(overview->indexes, index = gf_cluster_index_new(cluster));
        g_autoptr(GfNodeCensus) census = gf_census_of_node(snapshot, index, state);
        if (census && census->gpus.total > GF_OVERVIEW_MAX_GPUS)
            return gf_fail(error, "%s has more than %d GPUs, which is gpufence's limit",
                           state->name, GF_OVERVIEW_MAX_GPUS);
        if (census)
            g_ptr_array_add(overview->nodes,
                            gf_overview_node(g_steal_pointer(&census),
                                             gf_cluster_jobs_on_node(index, state->name),
                                             snapshot->config, cache));
    }
    if (!cluster->has_jobs)
        gf_strings_add_once(overview->notes, "there are no job records, so no job is named; add "
                                             "saved `scontrol -d show job` output");
    else if (cluster->jobs_hidden && !cluster->from_text)
        gf_strings_add_once(overview->notes, "PrivateData=jobs hides other users' jobs");
    if (cluster->from_text)
        GF_FOREACH (const char, doubt, snapshot->doubts)
            gf_strings_add_once(overview->notes, doubt);
    return TRUE;
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(const GfOverviewNode *const *)a)->state->name,
                      (*(const GfOverviewNode *const *)b)->state->name);
}

static int compare_models(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(const GfModelCount *const *)a)->model,
                      (*(const GfModelCount *const *)b)->model);
}

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static gboolean refuse_choice(const char *kind, const char *word, GHashTable *known, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GHashTableIter each;
    gpointer name;
    for (g_hash_table_iter_init(&each, known); g_hash_table_iter_next(&each, &name, NULL);)
        g_ptr_array_add(names, name);
    g_ptr_array_sort(names, gf_text_compare_naturally);
    g_autofree char *shown = gf_text_clip(word);
    g_autofree char *listed = gf_strings_summarize(names, MAX_CHOICES_NAMED);
    return gf_fail(error, "no GPU has the %s %s%s%s", kind, shown, *listed ? "; try " : "", listed);
}

/* Adds to `chosen` each known name that is in `list`; for a model, else each that has it as a part.
 */
static gboolean choose(const char *kind, const char *list, GHashTable *known, GHashTable *chosen,
                       GError **error)
{
    g_autoptr(GPtrArray) words = gf_text_words(list, ",");
    if (list && words->len == 0)
        return gf_fail(error, "--%s takes a name", kind);
    GF_FOREACH (const char, word, words) {
        gboolean takes_part = g_str_equal(kind, "model") && !g_hash_table_contains(known, word);
        gboolean is_found = FALSE;
        GHashTableIter each;
        gpointer name;
        for (g_hash_table_iter_init(&each, known); g_hash_table_iter_next(&each, &name, NULL);) {
            if (takes_part ? !strcasestr(name, word) : !g_str_equal(name, word))
                continue;
            g_hash_table_add(chosen, g_strdup(name));
            is_found = TRUE;
        }
        if (!is_found)
            return refuse_choice(kind, word, known, error);
    }
    return TRUE;
}

/* The filter's names, as sets. An empty one stands for all. */
typedef struct {
    GHashTable *partitions, *models, *nodes;
} Choice;

static gboolean make_choice(const GfOverview *overview, const GfOverviewFilter *filter,
                            const Choice *choice, GError **error)
{
    g_autoptr(GPtrArray) names = gf_hostlist_expand(filter->nodes ? filter->nodes : "", error);
    if (!names) {
        g_prefix_error(error, "--nodelist: ");
        return FALSE;
    }
    GF_FOREACH (const char, name, names)
        g_hash_table_add(choice->nodes, g_strdup(name));

    g_autoptr(GHashTable) partitions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) models = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean has_node = !filter->nodes;
    GF_FOREACH (const GfOverviewNode, node, overview->nodes) {
        has_node |= g_hash_table_contains(choice->nodes, node->state->name);
        GF_FOREACH (char, partition, node->state->partitions)
            g_hash_table_add(partitions, partition);
        GF_FOREACH (const GfModelRow, row, node->rows)
            g_hash_table_add(models, (gpointer)row->count.model);
    }
    return (has_node || gf_fail(error, "--nodelist names no node with GPUs")) &&
           choose("partition", filter->partitions, partitions, choice->partitions, error) &&
           choose("model", filter->models, models, choice->models, error);
}

static gboolean admits(GHashTable *chosen, const char *name)
{
    return g_hash_table_size(chosen) == 0 || g_hash_table_contains(chosen, name);
}

static gboolean admits_node(const Choice *choice, const GfNodeState *state)
{
    gboolean is_in_partition = g_hash_table_size(choice->partitions) == 0;
    GF_FOREACH (const char, partition, state->partitions)
        is_in_partition |= admits(choice->partitions, partition);
    return is_in_partition && admits(choice->nodes, state->name);
}

static gboolean admits_row(const GfOverviewFilter *filter, const Choice *choice,
                           const GfModelRow *row)
{
    const GfModelCount *count = &row->count;
    gboolean has_user = !filter->user;
    GF_FOREACH (const GfCell, cell, row->cells)
        GF_FOREACH (const GfJobOnNode, job_on_node, cell->jobs_on_node)
            has_user = has_user || g_str_equal(job_on_node->job->user, filter->user);
    return has_user && admits(choice->models, count->model) &&
           (!filter->only_free || count->most_free > 0 || count->free_shards > 0 ||
            count->free_mps > 0);
}

static gboolean apply_filter(GfOverview *overview, const GfOverviewFilter *filter, GError **error)
{
    g_autoptr(GHashTable) partitions = set_new(), models = set_new(), nodes = set_new();
    Choice choice = {partitions, models, nodes};
    if (!make_choice(overview, filter, &choice, error))
        return FALSE;
    overview->user = filter->user;
    for (guint at = overview->nodes->len; at-- > 0;) {
        GfOverviewNode *node = overview->nodes->pdata[at];
        for (guint i = node->rows->len; i-- > 0;)
            if (!admits_row(filter, &choice, node->rows->pdata[i]))
                g_ptr_array_remove_index(node->rows, i);
        if (node->rows->len == 0 || !admits_node(&choice, node->state))
            g_ptr_array_remove_index_fast(overview->nodes, at);
    }
    return TRUE;
}

static void add_up(GfOverview *overview)
{
    g_autoptr(GHashTable) by_model = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfOverviewNode, node, overview->nodes) {
        GF_FOREACH (const GfModelRow, row, node->rows) {
            GfModelCount *sum = g_hash_table_lookup(by_model, row->count.model);
            if (!sum) {
                sum = g_new(GfModelCount, 1);
                *sum = gf_model_count_empty(row->count.model);
                g_hash_table_insert(by_model, (gpointer)sum->model, sum);
                g_ptr_array_add(overview->models, sum);
            }
            gf_model_count_add(sum, &row->count);
        }
    }
    g_ptr_array_sort(overview->models, compare_models);
}

GfOverview *gf_overview_build(const GPtrArray *snapshots, const GfOverviewFilter *filter,
                              GError **error)
{
    g_autoptr(GfOverview) overview = gf_overview_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean has_nodes = FALSE;
    GF_FOREACH (const GfSnapshot, snapshot, snapshots) {
        if (!snapshot->cluster || !snapshot->cluster->has_nodes)
            continue;
        GfSnapshot parsed = gf_census_parsed(snapshots, snapshot);
        has_nodes = TRUE;
        if (!add_nodes(overview, seen, &parsed, error))
            return NULL;
    }
    if (!has_nodes) {
        g_autoptr(GfCensus) census = gf_census_take(snapshots);
        gf_fail(error, "%s", (const char *)census->caveats->pdata[0]);
        return NULL;
    }
    if (!apply_filter(overview, filter, error))
        return NULL;
    g_ptr_array_sort(overview->nodes, compare_nodes);
    add_up(overview);
    return g_steal_pointer(&overview);
}
