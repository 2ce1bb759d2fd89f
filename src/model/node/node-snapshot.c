#include "model/node/node-snapshot.h"

GHashTable *gf_node_snapshot_index_hosts(const GfConfig *config)
{
    GHashTable *hosts = gf_multimap_new();
    GF_FOREACH (const GfNode, node, config->nodes)
        gf_multimap_add(hosts, node->hostname, node);
    return hosts;
}

/* An array with `item`, or with nothing for NULL. */
static GPtrArray *array_of(GfNodeSnapshot *node_snapshot, gconstpointer item)
{
    GPtrArray *array = g_ptr_array_new();
    if (item)
        g_ptr_array_add(array, (gpointer)item);
    g_ptr_array_add(node_snapshot->arrays, array);
    return array;
}

static gpointer copy_of(GfNodeSnapshot *node_snapshot, gconstpointer block, gsize size)
{
    gpointer copy = g_memdup2(block, size);
    g_ptr_array_add(node_snapshot->blocks, copy);
    return copy;
}

static void cut_node(GfNodeSnapshot *node_snapshot, const GfNode *node)
{
    const GfStatement *whole = node->spec->statement;
    GfStatement *line =
        copy_of(node_snapshot, whole, sizeof *whole + whole->pair_count * sizeof *whole->pairs);
    line->pairs[0].value = node->name;
    node_snapshot->spec = *node->spec;
    node_snapshot->spec.statement = line;
    node_snapshot->spec.nodes = array_of(node_snapshot, &node_snapshot->node);
    node_snapshot->group = (GfNodeGroup){&node_snapshot->spec, array_of(node_snapshot, node->name),
                                         node->group->records};
    node_snapshot->node =
        (GfNode){node->name, node->hostname, &node_snapshot->spec, &node_snapshot->group};
    g_hash_table_insert(node_snapshot->config.node_by_name, (gpointer)node->name,
                        &node_snapshot->node);
}

static void cut_config(GfNodeSnapshot *node_snapshot, const GfWholeCluster *whole, const char *name)
{
    const GfNode *node = gf_config_node(whole->config, name);
    GfConfig *config = node_snapshot->snapshot.config = &node_snapshot->config;
    *config = *whole->config;
    config->node_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    config->specs = array_of(node_snapshot, node ? &node_snapshot->spec : NULL);
    config->groups = array_of(node_snapshot, node ? &node_snapshot->group : NULL);
    config->nodes = array_of(node_snapshot, node ? &node_snapshot->node : NULL);
    if (!node)
        return;
    cut_node(node_snapshot, node);
    /* The jobs of any other slurmd on the machine hold its GPUs too. */
    const GPtrArray *siblings = g_hash_table_lookup(whole->hosts, node->hostname);
    GF_FOREACH (GfNode, sibling, siblings)
        if (sibling != node)
            g_ptr_array_add(config->nodes, sibling);
}

/* The node snapshot's copy of a job, at first with no allocation. */
static GfJob *take_job(GfNodeSnapshot *node_snapshot, GHashTable *taken, const GfJob *job)
{
    GfJob *copy = g_hash_table_lookup(taken, job);
    if (!copy) {
        copy = copy_of(node_snapshot, job, sizeof *job);
        copy->allocations = array_of(node_snapshot, NULL);
        g_hash_table_insert(taken, (gpointer)job, copy);
        g_ptr_array_add(node_snapshot->cluster.jobs, copy);
    }
    return copy;
}

static void take_jobs_on_node(GfNodeSnapshot *node_snapshot, GHashTable *taken,
                              const GfClusterIndex *index, const char *node)
{
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(index, node)) {
        GfAllocation *allocation =
            copy_of(node_snapshot, job_on_node->allocation, sizeof *allocation);
        allocation->nodes = (char *)node;
        g_ptr_array_add(take_job(node_snapshot, taken, job_on_node->job)->allocations, allocation);
    }
}

static void cut_cluster(GfNodeSnapshot *node_snapshot, const GfCluster *whole,
                        const GfClusterIndex *index)
{
    const GfMachine *machine = node_snapshot->snapshot.machine;
    GfCluster *cluster = node_snapshot->snapshot.cluster = &node_snapshot->cluster;
    *cluster = *whole;
    cluster->nodes = array_of(node_snapshot, gf_cluster_node(index, machine->node));
    cluster->jobs = array_of(node_snapshot, NULL);

    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    take_jobs_on_node(node_snapshot, taken, index, machine->node);
    GF_FOREACH (const GfNode, sibling, node_snapshot->config.nodes)
        if (sibling != &node_snapshot->node)
            take_jobs_on_node(node_snapshot, taken, index, sibling->name);
    GF_FOREACH (const GfProcess, holder, machine->holders)
        if (gf_cluster_job(index, holder->job))
            take_job(node_snapshot, taken, gf_cluster_job(index, holder->job));
}

GfNodeSnapshot *gf_node_snapshot_new(const GfWholeCluster *whole, const GfSnapshot *snapshot)
{
    GfNodeSnapshot *node_snapshot = g_new0(GfNodeSnapshot, 1);
    node_snapshot->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    node_snapshot->blocks = g_ptr_array_new_with_free_func(g_free);
    node_snapshot->snapshot = *snapshot;
    cut_config(node_snapshot, whole, snapshot->machine->node);
    if (whole->cluster_snapshot)
        node_snapshot->snapshot.controller_failure = whole->cluster_snapshot->controller_failure;
    if (whole->cluster_snapshot && whole->cluster_snapshot->cluster)
        cut_cluster(node_snapshot, whole->cluster_snapshot->cluster, whole->index);
    return node_snapshot;
}

void gf_node_snapshot_free(GfNodeSnapshot *node_snapshot)
{
    if (!node_snapshot)
        return;
    g_hash_table_unref(node_snapshot->config.node_by_name);
    g_ptr_array_unref(node_snapshot->arrays);
    g_ptr_array_unref(node_snapshot->blocks);
    g_free(node_snapshot);
}
