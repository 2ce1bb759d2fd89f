#include "policy/site.h"

#include "model/gres.h"
#include "model/hostlist.h"
#include "policy/census.h"
#include "policy/share.h"
#include "policy/stranding.h"

static gint64 count_declared(const GPtrArray *gres, const char *name)
{
    GF_FOREACH (const GfGres, item, gres)
        if (g_str_equal(item->name, name))
            return gf_gres_count(gres, name);
    return GF_UNKNOWN;
}

/* Spread evenly, unless gres.conf gives some GPUs more. */
static gint64 count_parts_per_gpu(const GfNodeGroup *group, const char *name)
{
    gint64 gpus = MAX(gf_gres_count(group->spec->gres, "gpu"), 1);
    gint64 parts = gf_divide_up(gf_gres_count(group->spec->gres, name), gpus);
    GF_FOREACH (const GfGresRecord, record, group->records)
        if (g_strcmp0(record->name, name) == 0 && record->files->len > 0)
            parts = MAX(parts, record->count / record->files->len);
    return MIN(parts, G_MAXUINT16);
}

static GfNodeType *find_shape(GfSite *site, const GfNodeGroup *group)
{
    const GfNodeSpec *spec = group->spec;
    GfNodeType shape = {
        .size = {spec->usable_cpus, gf_census_counts_memory(site->config, spec->usable_memory)
                                        ? spec->usable_memory
                                        : GF_UNKNOWN},
        .sockets = MAX(spec->sockets, 1),
        .threads_per_core = spec->cpus_per_core,
        .gres = spec->gres,
        .gpus = MIN(gf_gres_count(spec->gres, "gpu"), G_MAXUINT16),
        .shards_per_gpu = count_parts_per_gpu(group, "shard"),
        .mps_per_gpu = count_parts_per_gpu(group, "mps"),
        .spare = {count_declared(spec->gres, GF_SPARE_CPUS),
                  count_declared(spec->gres, GF_SPARE_MEMORY)},
    };
    g_autofree char *gres = gf_gres_format(spec->gres);
    g_autofree char *key = g_strdup_printf(
        "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s",
        shape.size.cpus, shape.size.memory, shape.sockets, shape.threads_per_core,
        shape.shards_per_gpu, shape.mps_per_gpu, gres);
    GfNodeType *known = g_hash_table_lookup(site->shapes, key);
    if (!known) {
        known = g_memdup2(&shape, sizeof shape);
        g_hash_table_insert(site->shapes, g_steal_pointer(&key), known);
    }
    return known;
}

static void shape_free(gpointer data)
{
    GfNodeType *shape = data;
    g_free(shape->nodes);
    g_free(shape);
}

static void find_shapes(GfSite *site)
{
    g_autoptr(GHashTable) names =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    GF_FOREACH (GfNodeGroup, group, site->config->groups) {
        GfNodeType *shape = find_shape(site, group);
        g_hash_table_insert(site->shape_by_group, group, shape);
        if (!g_hash_table_contains(names, shape))
            g_hash_table_insert(names, shape, g_ptr_array_new());
        g_ptr_array_extend(g_hash_table_lookup(names, shape), group->names, NULL, NULL);
    }
    GHashTableIter each;
    gpointer shape, nodes;
    g_hash_table_iter_init(&each, names);
    while (g_hash_table_iter_next(&each, &shape, &nodes))
        ((GfNodeType *)shape)->nodes = gf_hostlist_fold_sorted(nodes);
}

static void stock_free(gpointer data)
{
    GfStock *stock = data;
    g_hash_table_unref(stock->by_features);
    g_free(stock);
}

static void take_stock(const GfSite *site, GfQueue *queue)
{
    g_autoptr(GHashTable) by_shape = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GF_FOREACH (GfNode, node, queue->partition->nodes) {
        GfNodeType *shape = g_hash_table_lookup(site->shape_by_group, node->group);
        if (!g_hash_table_add(seen, node))
            continue;
        GfStock *stock = g_hash_table_lookup(by_shape, shape);
        if (!stock) {
            stock = g_new(GfStock, 1);
            *stock = (GfStock){shape, 0, g_hash_table_new(g_str_hash, g_str_equal)};
            g_hash_table_insert(by_shape, shape, stock);
            g_ptr_array_add(queue->stocks, stock);
        }
        gpointer features = (gpointer)(node->spec->features ? node->spec->features : "");
        guint alike = GPOINTER_TO_UINT(g_hash_table_lookup(stock->by_features, features));
        g_hash_table_insert(stock->by_features, features, GUINT_TO_POINTER(alike + 1));
        stock->count++;
        *(shape->gpus > 0 ? &queue->has_gpu_nodes : &queue->has_plain_nodes) = TRUE;
    }
}

static void queue_free(gpointer data)
{
    GfQueue *queue = data;
    gf_submit_rules_free(queue->rules);
    g_ptr_array_unref(queue->stocks);
    g_free(queue);
}

/* Without `strict`, Slurm's defaults get no job refused, and do not change the spare GRES. */
static GfShare find_enforced_share(const GfSettings *settings, const GfQueue *queue)
{
    GfShare counted = queue->counted;
    if (queue->rules->strict == GF_STRICT_YES || queue->rules->stranding < GF_RESPONSE_REJECT)
        return counted;
    GfShare own = gf_share_in(settings, queue->partition->name, &(GfJobDefaults){0}).share;
    if (queue->rules->stranding == GF_RESPONSE_RESERVE)
        return own;
    return (GfShare){NULL, MIN(own.cpus, counted.cpus), MIN(own.memory, counted.memory)};
}

static void add_queue(GfSite *site, const GfSettings *settings, const GfPartition *partition)
{
    GfQueue *queue = g_new0(GfQueue, 1);
    queue->partition = partition;
    queue->rules = gf_submit_rules_for(settings->submit, partition->name);
    queue->counted = gf_share_in(settings, partition->name, &partition->defaults).share;
    queue->share = find_enforced_share(settings, queue);
    queue->stocks = g_ptr_array_new_with_free_func(stock_free);
    take_stock(site, queue);

    g_ptr_array_add(site->queues, queue);
    g_hash_table_insert(site->queue_by_name, (gpointer)partition->name, queue);
    if (partition->is_default)
        site->default_queue = queue;
}

GfSite *gf_site_new(const GfSnapshot *snapshot)
{
    GfSite *site = g_new0(GfSite, 1);
    site->config = snapshot->config;
    site->queues = g_ptr_array_new_with_free_func(queue_free);
    site->queue_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    site->shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, shape_free);
    site->shape_by_group = g_hash_table_new(NULL, NULL);
    find_shapes(site);
    GF_FOREACH (const GfPartition, partition, site->config->partitions)
        add_queue(site, snapshot->settings, partition);
    return site;
}

void gf_site_free(GfSite *site)
{
    if (!site)
        return;
    g_ptr_array_unref(site->queues);
    g_hash_table_unref(site->queue_by_name);
    g_hash_table_unref(site->shapes);
    g_hash_table_unref(site->shape_by_group);
    g_free(site);
}

const GfNodeType *gf_site_shape_of(const GfSite *site, const char *node)
{
    const GfNode *found = gf_config_node(site->config, node);
    return found ? g_hash_table_lookup(site->shape_by_group, found->group) : NULL;
}

GfAmount gf_shape_kept_by_share(const GfNodeType *shape, GfShare share)
{
    GfShare each =
        gf_share_kept(share, (GfFree){shape->gpus, shape->size.cpus, shape->size.memory});
    return (GfAmount){each.cpus * shape->gpus, each.memory * shape->gpus};
}

GfAmount gf_shape_kept_by_gres(const GfNodeType *shape)
{
    return (GfAmount){MAX(shape->size.cpus - MAX(shape->spare.cpus, 0), 0),
                      MAX(shape->size.memory - MAX(shape->spare.memory, 0), 0)};
}

gboolean gf_shape_has_spares(const GfNodeType *shape)
{
    return shape->spare.cpus != GF_UNKNOWN &&
           (shape->size.memory == GF_UNKNOWN || shape->spare.memory != GF_UNKNOWN);
}

gboolean gf_queue_can_strand(const GfQueue *queue)
{
    return queue->has_gpu_nodes && !queue->partition->whole_nodes && !queue->partition->shares_cpus;
}

gboolean gf_queue_reserves(const GfQueue *queue)
{
    return queue->rules->stranding == GF_RESPONSE_RESERVE && gf_queue_can_strand(queue);
}
