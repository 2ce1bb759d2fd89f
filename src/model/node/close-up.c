#include "model/node/close-up.h"

GHashTable *gf_close_up_index_hosts(const GfConfig *config)
{
    GHashTable *hosts = gf_multimap_new();
    GF_FOREACH (const GfNode, node, config->nodes)
        gf_multimap_add(hosts, node->hostname, node);
    return hosts;
}

/* An array with `item`, or with nothing for NULL. */
static GPtrArray *array_of(GfCloseUp *close_up, gconstpointer item)
{
    GPtrArray *array = g_ptr_array_new();
    if (item)
        g_ptr_array_add(array, (gpointer)item);
    g_ptr_array_add(close_up->arrays, array);
    return array;
}

static gpointer copy_of(GfCloseUp *close_up, gconstpointer block, gsize size)
{
    gpointer copy = g_memdup2(block, size);
    g_ptr_array_add(close_up->blocks, copy);
    return copy;
}

static void cut_node(GfCloseUp *close_up, const GfNode *node)
{
    const GfStatement *whole = node->spec->statement;
    GfStatement *line =
        copy_of(close_up, whole, sizeof *whole + whole->pair_count * sizeof *whole->pairs);
    line->pairs[0].value = node->name;
    close_up->spec = *node->spec;
    close_up->spec.statement = line;
    close_up->spec.nodes = array_of(close_up, &close_up->node);
    close_up->group =
        (GfNodeGroup){&close_up->spec, array_of(close_up, node->name), node->group->records};
    close_up->node = (GfNode){node->name, node->hostname, &close_up->spec, &close_up->group};
    g_hash_table_insert(close_up->config.node_by_name, (gpointer)node->name, &close_up->node);
}

static void cut_config(GfCloseUp *close_up, const GfPanorama *panorama, const char *name)
{
    const GfNode *node = gf_config_node(panorama->config, name);
    GfConfig *config = close_up->snapshot.config = &close_up->config;
    *config = *panorama->config;
    config->node_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    config->specs = array_of(close_up, node ? &close_up->spec : NULL);
    config->groups = array_of(close_up, node ? &close_up->group : NULL);
    config->nodes = array_of(close_up, node ? &close_up->node : NULL);
    if (!node)
        return;
    cut_node(close_up, node);
    /* The jobs of any other slurmd on the machine hold its GPUs too. */
    const GPtrArray *siblings = g_hash_table_lookup(panorama->hosts, node->hostname);
    GF_FOREACH (GfNode, sibling, siblings)
        if (sibling != node)
            g_ptr_array_add(config->nodes, sibling);
}

/* The close-up's copy of a job, at first with no allocation. */
static GfJob *take_job(GfCloseUp *close_up, GHashTable *taken, const GfJob *job)
{
    GfJob *copy = g_hash_table_lookup(taken, job);
    if (!copy) {
        copy = copy_of(close_up, job, sizeof *job);
        copy->allocations = array_of(close_up, NULL);
        g_hash_table_insert(taken, (gpointer)job, copy);
        g_ptr_array_add(close_up->cluster.jobs, copy);
    }
    return copy;
}

static void take_tenants(GfCloseUp *close_up, GHashTable *taken, const GfClusterIndex *index,
                         const char *node)
{
    GF_FOREACH (const GfTenant, tenant, gf_cluster_tenants(index, node)) {
        GfAllocation *allocation = copy_of(close_up, tenant->allocation, sizeof *allocation);
        allocation->nodes = (char *)node;
        g_ptr_array_add(take_job(close_up, taken, tenant->job)->allocations, allocation);
    }
}

static void cut_cluster(GfCloseUp *close_up, const GfCluster *whole, const GfClusterIndex *index)
{
    const GfMachine *machine = close_up->snapshot.machine;
    GfCluster *cluster = close_up->snapshot.cluster = &close_up->cluster;
    *cluster = *whole;
    cluster->nodes = array_of(close_up, gf_cluster_node(index, machine->node));
    cluster->jobs = array_of(close_up, NULL);

    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    take_tenants(close_up, taken, index, machine->node);
    GF_FOREACH (const GfNode, sibling, close_up->config.nodes)
        if (sibling != &close_up->node)
            take_tenants(close_up, taken, index, sibling->name);
    GF_FOREACH (const GfProcess, holder, machine->holders)
        if (gf_cluster_job(index, holder->job))
            take_job(close_up, taken, gf_cluster_job(index, holder->job));
}

GfCloseUp *gf_close_up_new(const GfPanorama *panorama, const GfSnapshot *snapshot)
{
    GfCloseUp *close_up = g_new0(GfCloseUp, 1);
    close_up->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    close_up->blocks = g_ptr_array_new_with_free_func(g_free);
    close_up->snapshot = *snapshot;
    cut_config(close_up, panorama, snapshot->machine->node);
    if (panorama->backdrop)
        close_up->snapshot.controller_failure = panorama->backdrop->controller_failure;
    if (panorama->backdrop && panorama->backdrop->cluster)
        cut_cluster(close_up, panorama->backdrop->cluster, panorama->index);
    return close_up;
}

void gf_close_up_free(GfCloseUp *close_up)
{
    if (!close_up)
        return;
    g_hash_table_unref(close_up->config.node_by_name);
    g_ptr_array_unref(close_up->arrays);
    g_ptr_array_unref(close_up->blocks);
    g_free(close_up);
}
