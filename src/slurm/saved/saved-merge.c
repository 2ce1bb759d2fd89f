#include "slurm/saved/saved-merge.h"

#include "base/numbers.h"
#include "base/text.h"

void gf_merge_init(GfMerge *merge, GfSnapshot *snapshot, const char *path)
{
    if (!snapshot->cluster)
        snapshot->cluster = gf_record_new(&gf_cluster_type);
    GfCluster *cluster = snapshot->cluster;
    cluster->from_text = TRUE;
    *merge = (GfMerge){
        .snapshot = snapshot,
        .path = path,
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .partitions = g_hash_table_new(g_str_hash, g_str_equal),
        .jobs = g_hash_table_new(NULL, NULL),
        .first_job = cluster->jobs->len,
        .ambiguous = gf_numbers_new(),
    };
    GF_FOREACH (const GfNodeState, node, cluster->nodes)
        g_hash_table_insert(merge->nodes, g_strdup(node->name), GUINT_TO_POINTER(node_index + 1));
    GF_FOREACH (const GfPartitionState, partition, cluster->partitions)
        g_hash_table_add(merge->partitions, partition->name);
    GF_FOREACH (const GfJob, job, cluster->jobs)
        g_hash_table_insert(merge->jobs, GUINT_TO_POINTER(job->id),
                            GUINT_TO_POINTER(job_index + 1));
}

void gf_merge_clear(GfMerge *merge)
{
    g_hash_table_unref(merge->nodes);
    g_hash_table_unref(merge->partitions);
    g_hash_table_unref(merge->jobs);
    g_array_unref(merge->ambiguous);
}

static gboolean records_equal(const GfRecordType *type, gconstpointer a, gconstpointer b)
{
    g_autoptr(json_t) first = gf_record_to_json(type, a);
    g_autoptr(json_t) second = gf_record_to_json(type, b);
    return json_equal(first, second);
}

/* Of two records for one thing, keeps the one saved with -d. Returns whether they conflict. */
static gboolean reconcile(const GfRecordType *type, gpointer *kept, gpointer other,
                          gboolean (*has_detail)(gconstpointer))
{
    gboolean conflict =
        has_detail(*kept) == has_detail(other) && !records_equal(type, *kept, other);
    if (has_detail(other) && !has_detail(*kept)) {
        gpointer replaced = *kept;
        *kept = other;
        other = replaced;
    }
    gf_record_free(type, other);
    return conflict;
}

static gboolean node_has_detail(gconstpointer node)
{
    return ((const GfNodeState *)node)->gres_used != NULL;
}

static gboolean job_has_detail(gconstpointer job)
{
    const GPtrArray *allocations = ((const GfJob *)job)->allocations;
    return allocations->len > 0 && ((const GfAllocation *)allocations->pdata[0])->exact;
}

void gf_merge_node(GfMerge *merge, GfNodeState *node)
{
    GPtrArray *nodes = merge->snapshot->cluster->nodes;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(merge->nodes, node->name));
    merge->snapshot->cluster->has_nodes = TRUE;
    if (known) {
        if (reconcile(&gf_node_state_type, &nodes->pdata[known - 1], node, node_has_detail))
            merge->conflicts++;
        return;
    }
    g_ptr_array_add(nodes, node);
    g_hash_table_insert(merge->nodes, g_strdup(node->name), GUINT_TO_POINTER(nodes->len));
}

/* Either record may be the stale one, and mixing two moments would show GPUs given out twice. */
static void discredit(GfMerge *merge, GfJob *job)
{
    job->state = GF_JOB_UNKNOWN;
    g_ptr_array_set_size(job->allocations, 0);
    merge->snapshot->cluster->jobs_hidden = TRUE;
    merge->conflicts++;
}

void gf_merge_job(GfMerge *merge, GfJob *job)
{
    GPtrArray *jobs = merge->snapshot->cluster->jobs;
    gint64 id = job->id;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(merge->jobs, GUINT_TO_POINTER(id)));
    if (!known) {
        g_ptr_array_add(jobs, job);
        g_hash_table_insert(merge->jobs, GUINT_TO_POINTER(id), GUINT_TO_POINTER(jobs->len));
    } else if (((const GfJob *)jobs->pdata[known - 1])->state == GF_JOB_UNKNOWN) {
        gf_job_free(job);
    } else if (reconcile(&gf_job_type, &jobs->pdata[known - 1], job, job_has_detail)) {
        if (known > merge->first_job)
            gf_numbers_add(merge->ambiguous, id);
        else
            discredit(merge, jobs->pdata[known - 1]);
    }
}

static void drop_ambiguous_jobs(GfMerge *merge)
{
    GfCluster *cluster = merge->snapshot->cluster;
    gf_numbers_sort(merge->ambiguous);
    gsize count;
    g_autofree GfJob **jobs = (GfJob **)g_ptr_array_steal(cluster->jobs, &count);
    for (gsize i = 0; i < count; i++) {
        if (i >= merge->first_job && gf_numbers_contain(merge->ambiguous, jobs[i]->id))
            gf_job_free(jobs[i]);
        else
            g_ptr_array_add(cluster->jobs, jobs[i]);
    }
    cluster->jobs_hidden = TRUE;
    gf_snapshot_add_doubt(
        merge->snapshot,
        "%s is ambiguous: %u job record%s went unread, being cut short or "
        "repeating fields, as a job's name or comment can make them; a live check "
        "is not open to this",
        merge->path, merge->ambiguous->len, gf_plural(merge->ambiguous->len));
}

/* The first record stays. Text is read before JSON, and has more of a partition's facts. */
void gf_merge_partition(GfMerge *merge, GfPartitionState *partition)
{
    if (g_hash_table_contains(merge->partitions, partition->name)) {
        gf_partition_state_free(partition);
        return;
    }
    g_hash_table_add(merge->partitions, partition->name);
    g_ptr_array_add(merge->snapshot->cluster->partitions, partition);
}

const GfNodeState *gf_merge_find_node(const GfMerge *merge, const char *name)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(merge->nodes, name));
    return known ? merge->snapshot->cluster->nodes->pdata[known - 1] : NULL;
}

void gf_merge_note_cut(GfMerge *merge, const char *how)
{
    merge->snapshot->cluster->jobs_hidden = TRUE;
    gf_snapshot_add_doubt(merge->snapshot, "%s is cut short: it %s; save it again, whole",
                          merge->path, how);
}

gboolean gf_merge_finish(GfMerge *merge, GError **error)
{
    if (merge->ambiguous->len > 0)
        drop_ambiguous_jobs(merge);
    if (merge->conflicts > 0)
        gf_snapshot_add_doubt(merge->snapshot,
                              "%s is ambiguous: it contradicts %u earlier record%s; a node keeps "
                              "its first record, and a job is left out",
                              merge->path, merge->conflicts, gf_plural(merge->conflicts));
    return gf_cluster_check_size(merge->snapshot->cluster, error);
}
