#include "policy/census.h"

#include "policy/share.h"

#include <string.h>

#define NO_NODES                                                                                   \
    "there are no node records; add saved `scontrol -d show node` and `scontrol -d show job` "     \
    "output"

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(const GfNodeCensus *const *)a)->state->name,
                      (*(const GfNodeCensus *const *)b)->state->name);
}

static int compare_partitions(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(const GfPartitionCensus *const *)a)->name,
                      (*(const GfPartitionCensus *const *)b)->name);
}

static const char *explain_no_nodes(const GPtrArray *snapshots)
{
    GF_FOREACH (const GfSnapshot, snapshot, snapshots) {
        if (snapshot->controller_failure)
            return snapshot->controller_failure;
        if (snapshot->cluster && snapshot->cluster->from_text && snapshot->doubts->len > 0)
            return snapshot->doubts->pdata[0];
        if (snapshot->cluster && !snapshot->cluster->from_text)
            return "PrivateData=nodes or =partitions hides the nodes from this user; ask as root "
                   "or SlurmUser";
    }
    return NO_NODES;
}

static void add_caveats(GfCensus *census, const GfSnapshot *snapshot)
{
    const GfCluster *cluster = snapshot->cluster;
    if (!cluster->has_jobs)
        gf_strings_add_once(census->caveats,
                            "there are no job records, so no job is named and whole-node requests "
                            "go unseen; add saved `scontrol -d show job` output");
    else if (cluster->jobs_hidden && !cluster->from_text)
        gf_strings_add_once(census->caveats,
                            "PrivateData=jobs hides other users' jobs: they count towards each "
                            "node, but are not named, and their whole-node requests go unseen");
    if (cluster->from_text)
        GF_FOREACH (const char, doubt, snapshot->doubts)
            gf_strings_add_once(census->caveats, doubt);
}

static void add_excuses(GfCensus *census, const GfNodeCensus *node)
{
    for (guint i = 0; i < node->excused->len; i++) {
        const GfCulprit *job = &g_array_index(node->excused, GfCulprit, i);
        const GfPair *pair = gf_census_excuse(node, job);
        g_autofree char *setting = pair ? gf_span_text(pair->span) : NULL;
        g_autofree char *place = !pair                      ? NULL
                                 : pair->span.source->label ? g_strdup(pair->span.source->label)
                                                            : gf_span_location(pair->span);
        g_autofree char *cause =
            pair ? g_strdup_printf("%s (%s)", setting, place)
                 : g_strdup(job->partition->whole_nodes ? "the default SelectType=select/linear"
                                                        : "the lack of any DefMemPer*");
        g_autofree char *caveat =
            g_strdup_printf("in partition %s the cause is %s, so jobs that hold only what it gives "
                            "them are not responsible",
                            job->partition->name, cause);
        gf_strings_add_once(census->caveats, caveat);
    }
}

const GfPair *gf_census_excuse(const GfNodeCensus *node, const GfCulprit *job)
{
    const GfPartition *partition = job->partition;
    const GfPartitionPairs *pairs = &partition->pairs;
    if (partition->whole_nodes)
        return pairs->whole_nodes;
    if (node->cause == GF_CAUSE_MEMORY)
        return job->gpus && partition->defaults.memory_per_gpu ? pairs->memory_per_gpu
                                                               : pairs->memory;
    if (job->gpus && partition->defaults.cpus_per_gpu)
        return pairs->cpus_per_gpu;
    return partition->whole_sockets ? pairs->unit : pairs->memory;
}

static void count_snapshot(GfCensus *census, GHashTable *counted, const GfSnapshot *snapshot)
{
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    GF_FOREACH (GfNodeState, state, snapshot->cluster->nodes)
        if (g_hash_table_add(counted, state->name))
            g_ptr_array_add(states, state);
    if (states->len == 0)
        return;

    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    GF_FOREACH (const GfNodeState, state, states) {
        GfNodeCensus *node = gf_census_of_node(snapshot, index, state);
        if (!node)
            continue;
        g_ptr_array_add(nodes, node);
        add_excuses(census, node);
        if (node->jobs_per_core > 1 &&
            (!snapshot->cluster->has_jobs || snapshot->cluster->jobs_hidden))
            gf_strings_add_once(census->caveats,
                                "where cores are shared, only the jobs' records tell how often a "
                                "core is taken, so more GPUs may be stranded there");
    }
    gf_census_find_blocked(snapshot->cluster, nodes, census->blocked);
    g_ptr_array_extend(census->nodes, nodes, NULL, NULL);
    add_caveats(census, snapshot);
}

static void add_up(GfCensus *census)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfNodeCensus, node, census->nodes) {
        gf_gpu_count_add(&census->gpus, &node->gpus);
        gf_share_count(census->shares,
                       (GfSourcedShare){node->share, node->cpus_from, node->memory_from});
        GF_FOREACH (char, name, node->state->partitions) {
            GfPartitionCensus *partition = g_hash_table_lookup(by_name, name);
            if (!partition) {
                partition = g_new0(GfPartitionCensus, 1);
                partition->name = name;
                g_hash_table_insert(by_name, name, partition);
                g_ptr_array_add(census->partitions, partition);
            }
            partition->nodes++;
            gf_gpu_count_add(&partition->gpus, &node->gpus);
        }
    }
}

GfSnapshot gf_census_parsed(const GPtrArray *snapshots, const GfSnapshot *snapshot)
{
    GfSnapshot parsed = *snapshot;
    if (!parsed.config)
        parsed.config = ((const GfSnapshot *)snapshots->pdata[0])->config;
    return parsed;
}

GfCensus *gf_census_take(const GPtrArray *snapshots)
{
    GfCensus *census = gf_census_new();
    g_autoptr(GHashTable) counted = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfSnapshot, snapshot, snapshots) {
        if (!snapshot->cluster || !snapshot->cluster->has_nodes)
            continue;
        GfSnapshot parsed = gf_census_parsed(snapshots, snapshot);
        census->has_nodes = TRUE;
        count_snapshot(census, counted, &parsed);
    }
    add_up(census);
    g_ptr_array_sort(census->nodes, compare_nodes);
    g_ptr_array_sort(census->partitions, compare_partitions);
    if (!census->has_nodes)
        gf_strings_add_once(census->caveats, explain_no_nodes(snapshots));
    if (census->gpus.by_state[GF_GPU_UNKNOWN] > 0)
        gf_strings_add_once(census->caveats, GF_CENSUS_AMBIGUOUS);
    return census;
}
