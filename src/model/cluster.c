#include "model/cluster.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/reason.h"
#include "model/release.h"

#include <string.h>

#define MAX_PLACEMENTS 2097152

static const char *const job_states[] = {"pending", "running", "suspended", "completing",
                                         "ended",   "unknown", NULL};

// clang-format off
GF_DEFINE_RECORD(GfNodeState, gf_node_state, NULL,
    GF_FIELD(GfNodeState, name, NAME, PRIVATE_NODES),
    GF_FIELD(GfNodeState, release, TEXT, PUBLIC),
    GF_FIELD(GfNodeState, hostname, TEXT, PRIVATE_NODES),
    GF_FIELD(GfNodeState, state, TEXT, PUBLIC),
    GF_FIELD(GfNodeState, available, BOOL, PUBLIC),
    GF_FIELD(GfNodeState, reason, TEXT, PRIVATE_REASON),
    GF_FIELD(GfNodeState, features, TEXT, PRIVATE_FEATURES),
    GF_FIELD(GfNodeState, partitions, NAMES, PRIVATE_PARTITION),
    GF_FIELD(GfNodeState, sockets, INT, PUBLIC),
    GF_FIELD(GfNodeState, cores_per_socket, INT, PUBLIC),
    GF_FIELD(GfNodeState, threads_per_core, INT, PUBLIC),
    GF_FIELD(GfNodeState, cpus, INT, PUBLIC),
    GF_FIELD(GfNodeState, cpus_allocated, INT, PUBLIC),
    GF_FIELD(GfNodeState, memory, INT, PUBLIC),
    GF_FIELD(GfNodeState, memory_allocated, INT, PUBLIC),
    GF_FIELD(GfNodeState, gres, TEXT, PUBLIC),
    GF_FIELD(GfNodeState, gres_used, TEXT, PUBLIC),
    GF_FIELD(GfNodeState, gres_allocated, TEXT, PUBLIC),
    GF_FIELD(GfNodeState, owner, INT, PRIVATE_USER),
    GF_FIELD(GfNodeState, mcs_label, TEXT, PRIVATE_USER));

GF_DEFINE_RECORD(GfPartitionState, gf_partition_state, NULL,
    GF_FIELD(GfPartitionState, name, NAME, PRIVATE_PARTITION),
    GF_FIELD(GfPartitionState, nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfPartitionState, state, TEXT, PUBLIC),
    GF_FIELD(GfPartitionState, qos, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfPartitionState, over_subscribe, TEXT, PUBLIC),
    GF_FIELD(GfPartitionState, select_parameters, TEXT, PUBLIC),
    GF_FIELD(GfPartitionState, is_default, BOOL, PUBLIC),
    GF_FIELD(GfPartitionState, exclusive_user, BOOL, PUBLIC),
    GF_FIELD(GfPartitionState, exclusive_topo, BOOL, PUBLIC),
    GF_FIELD(GfPartitionState, tells_gpu_defaults, BOOL, PUBLIC),
    GF_FIELD(GfPartitionState, cpus_per_gpu, INT, PUBLIC),
    GF_FIELD(GfPartitionState, memory_per_gpu, INT, PUBLIC),
    GF_FIELD(GfPartitionState, memory_per_cpu, INT, PUBLIC),
    GF_FIELD(GfPartitionState, memory_per_node, INT, PUBLIC),
    GF_FIELD(GfPartitionState, max_memory_per_cpu, INT, PUBLIC),
    GF_FIELD(GfPartitionState, max_memory_per_node, INT, PUBLIC));

GF_DEFINE_RECORD(GfAllocation, gf_allocation, NULL,
    GF_FIELD(GfAllocation, nodes, NAME, PRIVATE_NODES),
    GF_FIELD(GfAllocation, cpus, INT, PUBLIC),
    GF_FIELD(GfAllocation, memory, INT, PUBLIC),
    GF_FIELD(GfAllocation, cpu_ids, TEXT, PUBLIC),
    GF_FIELD(GfAllocation, core_ids, TEXT, PUBLIC),
    GF_FIELD(GfAllocation, gres, TEXT, PUBLIC),
    GF_FIELD(GfAllocation, exact, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfJob, gf_job, NULL,
    GF_FIELD(GfJob, id, INT, PUBLIC),
    GF_FIELD(GfJob, uid, INT, PRIVATE_USER),
    GF_FIELD(GfJob, user, NAME, PRIVATE_USER),
    GF_FIELD(GfJob, partition, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfJob, account, TEXT, PRIVATE_USER),
    GF_FIELD(GfJob, qos, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfJob, reservation, TEXT, PRIVATE_PARTITION),
    GF_FIELD_AMONG(GfJob, state, job_states),
    GF_FIELD(GfJob, started, INT, PUBLIC),
    GF_FIELD(GfJob, ends, INT, PUBLIC),
    GF_FIELD(GfJob, shares_cores, BOOL, PUBLIC),
    GF_FIELD(GfJob, was_suspended, BOOL, PUBLIC),
    GF_FIELD_OF(GfJob, allocations, RECORDS, gf_allocation_type),
    GF_FIELD_OF(GfJob, ask, RECORD, gf_ask_type));

GF_DEFINE_RECORD(GfCluster, gf_cluster, NULL,
    GF_FIELD(GfCluster, from_text, BOOL, PUBLIC),
    GF_FIELD(GfCluster, release, TEXT, PUBLIC),
    GF_FIELD(GfCluster, plugin_dir, TEXT, PRIVATE_PATH),
    GF_FIELD(GfCluster, has_nodes, BOOL, PUBLIC),
    GF_FIELD(GfCluster, has_jobs, BOOL, PUBLIC),
    GF_FIELD(GfCluster, jobs_hidden, BOOL, PUBLIC),
    GF_FIELD_OF(GfCluster, nodes, RECORDS, gf_node_state_type),
    GF_FIELD_OF(GfCluster, jobs, RECORDS, gf_job_type),
    GF_FIELD_OF(GfCluster, partitions, RECORDS, gf_partition_state_type));
// clang-format on

struct GfClusterIndex {
    GHashTable *nodes;
    GHashTable *jobs;
    GHashTable *jobs_on_node;
    GHashTable *with_surplus;
    GPtrArray *names;
    GPtrArray *no_jobs_on_node;
    GPtrArray *owned_jobs_on_node, *owned_gres;
};

void gf_node_state_set(GfNodeState *node, const char *state)
{
    static const char *const marks[] = {"DOWN",  "DRAIN", "FAIL",    "INVAL",          "FUTURE",
                                        "MAINT", "POWER", "UNKNOWN", "NOT_RESPONDING", "*"};
    gf_replace(&node->state, state ? g_ascii_strup(state, -1) : NULL);
    g_autoptr(GPtrArray) words = gf_text_words(node->state, "+");
    node->available = TRUE;
    /* DYNAMIC_FUTURE stays on a node that a slurmd has taken and that is in service. */
    GF_FOREACH (const char, word, words)
        for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
            if (strstr(word, marks[i]) && !g_str_equal(word, "DYNAMIC_FUTURE"))
                node->available = FALSE;
}

gboolean gf_node_state_has(const GfNodeState *node, const char *words)
{
    /* Before 21.08, a sign after the first word stands for a flag. */
    for (const char *at = node->state; at && *at; at += *at != '\0') {
        char word[32];
        size_t length = strcspn(at, "+*~#!%$@^-");
        g_strlcpy(word, at, MIN(length + 1, sizeof word));
        if (length > 0 && gf_text_list_has(words, word))
            return TRUE;
        at += length;
    }
    return FALSE;
}

gboolean gf_node_state_is_out_of_service(const GfNodeState *node)
{
    return !node->available &&
           gf_node_state_has(node,
                             "DOWN,DRAIN,DRAINED,DRAINING,FAIL,FAILING,INVAL,INVALID,INVALID_REG");
}

gboolean gf_node_state_may_be_invalid(const GfNodeState *node)
{
    return gf_node_state_has(node, "INVAL,INVALID,INVALID_REG") ||
           gf_release_parse(node->release) < GF_RELEASE(21, 8, 0);
}

gboolean gf_node_state_detects_gpus(const GfNodeState *node)
{
    return node && gf_release_parse(node->release) >= GF_RELEASE(26, 5, 0) &&
           gf_node_state_has(node, "DYNAMIC_NORM");
}

gint64 gf_node_state_expected_gpus(const GfNodeState *node)
{
    g_autoptr(GPtrArray) items = gf_gres_items(node->gres);
    gint64 total = gf_gres_count(items, "gpu");
    if (!node->reason || !gf_node_state_may_be_invalid(node))
        return total;
    g_autoptr(GPtrArray) faults = gf_reason_parse(node->reason);
    GF_FOREACH (const GfFault, fault, faults)
        if (fault->kind == GF_FAULT_GRES_LOW && g_str_equal(fault->gres, "gpu") &&
            fault->wanted > fault->found &&
            gf_gres_count_type(items, "gpu", fault->type) == fault->found)
            return total + fault->wanted - fault->found;
    return total;
}

gboolean gf_job_is_active(const GfJob *job)
{
    return job->state == GF_JOB_RUNNING || job->state == GF_JOB_SUSPENDED;
}

char *gf_job_describe(const GfJob *job)
{
    return g_strdup_printf("job %" PRId64 " (%s)", job->id, job->user);
}

gboolean gf_cluster_check_size(const GfCluster *cluster, GError **error)
{
    guint64 names = 0;
    GF_FOREACH (const GfJob, job, cluster->jobs) {
        GF_FOREACH (const GfAllocation, allocation, job->allocations) {
            GfHostlistSize size;
            if (!gf_hostlist_measure(allocation->nodes, &size, error)) {
                g_prefix_error(error, "the host list of job %" PRId64 ": ", job->id);
                return FALSE;
            }
            names += size.names;
        }
    }
    if (names > MAX_PLACEMENTS)
        return gf_fail(error, "the jobs name more than %d nodes in all, which is gpufence's limit",
                       MAX_PLACEMENTS);
    return TRUE;
}

static GPtrArray *jobs_on_node_of(GfClusterIndex *index, const char *node)
{
    GPtrArray *jobs_on_node = g_hash_table_lookup(index->jobs_on_node, node);
    if (!jobs_on_node) {
        char *name = g_strdup(node);
        jobs_on_node = g_ptr_array_new();
        g_ptr_array_add(index->names, name);
        g_hash_table_insert(index->jobs_on_node, name, jobs_on_node);
    }
    return jobs_on_node;
}

/* Returns the GPUs that it has on all its nodes. */
static gint64 index_allocation(GfClusterIndex *index, const GfJob *job,
                               const GfAllocation *allocation)
{
    GPtrArray *gres = gf_gres_items(allocation->gres);
    GfJobOnNode *job_on_node = g_new(GfJobOnNode, 1);
    *job_on_node = (GfJobOnNode){job, allocation, gres};
    g_ptr_array_add(index->owned_gres, gres);
    g_ptr_array_add(index->owned_jobs_on_node, job_on_node);

    g_autoptr(GPtrArray) names = gf_hostlist_names(allocation->nodes);
    GF_FOREACH (const char, name, names)
        g_ptr_array_add(jobs_on_node_of(index, name), job_on_node);
    return gf_gres_count(gres, "gpu") * names->len;
}

static void index_job(GfClusterIndex *index, const GfJob *job)
{
    gint64 gpus = 0;
    GF_FOREACH (const GfAllocation, allocation, job->allocations)
        gpus += index_allocation(index, job, allocation);
    if (job->ask && job->ask->gpus > 0 && gpus > job->ask->gpus)
        g_hash_table_add(index->with_surplus, (gpointer)job);
}

GfClusterIndex *gf_cluster_index_new(const GfCluster *cluster)
{
    GfClusterIndex *index = g_new0(GfClusterIndex, 1);
    index->nodes = g_hash_table_new(g_str_hash, g_str_equal);
    index->jobs = g_hash_table_new(g_int64_hash, g_int64_equal);
    index->jobs_on_node = gf_multimap_new();
    index->with_surplus = g_hash_table_new(NULL, NULL);
    index->names = gf_strings_new();
    index->no_jobs_on_node = g_ptr_array_new();
    index->owned_jobs_on_node = g_ptr_array_new_with_free_func(g_free);
    index->owned_gres = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    if (!cluster)
        return index;

    GF_FOREACH (GfNodeState, node, cluster->nodes) {
        g_hash_table_insert(index->nodes, node->name, node);
        jobs_on_node_of(index, node->name);
    }
    GF_FOREACH (GfJob, job, cluster->jobs) {
        g_hash_table_insert(index->jobs, &job->id, job);
        if (gf_job_is_active(job))
            index_job(index, job);
    }
    return index;
}

void gf_cluster_index_free(GfClusterIndex *index)
{
    if (!index)
        return;
    g_hash_table_unref(index->nodes);
    g_hash_table_unref(index->jobs);
    g_hash_table_unref(index->jobs_on_node);
    g_hash_table_unref(index->with_surplus);
    g_ptr_array_unref(index->names);
    g_ptr_array_unref(index->no_jobs_on_node);
    g_ptr_array_unref(index->owned_jobs_on_node);
    g_ptr_array_unref(index->owned_gres);
    g_free(index);
}

const GfNodeState *gf_cluster_node(const GfClusterIndex *index, const char *name)
{
    return g_hash_table_lookup(index->nodes, name);
}

const GfJob *gf_cluster_job(const GfClusterIndex *index, gint64 id)
{
    return g_hash_table_lookup(index->jobs, &id);
}

const GPtrArray *gf_cluster_jobs_on_node(const GfClusterIndex *index, const char *node)
{
    const GPtrArray *jobs_on_node = g_hash_table_lookup(index->jobs_on_node, node);
    return jobs_on_node ? jobs_on_node : index->no_jobs_on_node;
}

gboolean gf_cluster_has_surplus(const GfClusterIndex *index, const GfJob *job)
{
    return g_hash_table_contains(index->with_surplus, job);
}

const GPtrArray *gf_cluster_node_names(const GfClusterIndex *index)
{
    return index->names;
}

gboolean gf_job_on_node_has_gpu(const GfJobOnNode *job_on_node)
{
    return gf_gres_count(job_on_node->gres, "gpu") + gf_gres_count_shared(job_on_node->gres) > 0;
}

gboolean gf_job_on_node_has_parts(const GfJobOnNode *job_on_node)
{
    return gf_gres_count_shared(job_on_node->gres) > 0;
}

gboolean gf_job_on_node_intrudes(const GfJobOnNode *later, const GfJobOnNode *earlier)
{
    gboolean in_parts = gf_job_on_node_has_parts(later);
    gint64 gap = later->job->started - earlier->job->started;
    if (in_parts == gf_job_on_node_has_parts(earlier) || gap < 0 || (gap == 0 && in_parts))
        return FALSE;
    g_autoptr(GArray) own = gf_gres_gpu_indexes(later->gres, in_parts);
    g_autoptr(GArray) theirs = gf_gres_gpu_indexes(earlier->gres, !in_parts);
    for (guint i = 0; own && theirs && i < own->len; i++)
        if (gf_numbers_contain(theirs, gf_numbers_at(own, i)))
            return TRUE;
    return FALSE;
}
