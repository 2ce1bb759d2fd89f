#include "programs/gpufenced/node-count.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "conf/slurm/conf-reader.h"
#include "host/job-use.h"
#include "model/gres.h"
#include "policy/census.h"
#include "policy/share.h"
#include "policy/stranding.h"
#include "programs/gpufenced/watched-jobs.h"
#include "slurm/slurm-helper.h"

/* In seconds: how long a job must have run to be worth asking about. */
#define YOUNGEST 3
/* The controller's answer stands for this long, unless a job starts or ends. */
#define OLDEST_ANSWER 300
#define OLDEST_CONFIG GF_HOUR
#define PAUSE_AFTER_FAILURE 60

struct GfNodeCount {
    GfSnapshot *snapshot; /* with the controller's last answer, if there has been one */
    GfClusterIndex *index;
    GfNodeCensus *census;
    char *jobs; /* those that ran then */
    gint64 parsed, asked, failed;
};

GfNodeCount *gf_node_count_new(void)
{
    GfNodeCount *count = g_new0(GfNodeCount, 1);
    count->parsed = count->asked = count->failed = G_MININT32;
    return count;
}

void gf_node_count_free(gpointer data)
{
    GfNodeCount *count = data;
    g_clear_pointer(&count->census, gf_node_census_free);
    g_clear_pointer(&count->index, gf_cluster_index_free);
    gf_snapshot_free(count->snapshot);
    g_free(count->jobs);
    g_free(count);
}

static GPtrArray *list_entries(const GfLedger *ledger, const char *node)
{
    GPtrArray *entries = g_ptr_array_new();
    GF_FOREACH (GfEntry, entry, ledger->entries)
        if (!gf_entry_has_ended(entry) && g_str_equal(entry->node, node))
            g_ptr_array_add(entries, entry);
    return entries;
}

static gint64 count_free_gpus(const GfGpuList *gpu_list, const GPtrArray *entries)
{
    gint64 free = 0;
    GF_FOREACH (const GfCard, card, gpu_list->cards) {
        gboolean is_free = card->idx != GF_UNKNOWN;
        for (guint i = 0; is_free && i < entries->len; i++)
            is_free =
                !gf_cards_find(((const GfEntry *)entries->pdata[i])->cards, card->gpu->device);
        free += is_free ? 1 : 0;
    }
    return free;
}

/* By the jobs' cgroups, which allow them all that they hold, or more. */
static gboolean may_lack_shares(const GfNodeCount *count, const GfSettings *settings,
                                const char *node, const GPtrArray *entries, gint64 free_gpus)
{
    const GfNodeState *state = count->index ? gf_cluster_node(count->index, node) : NULL;
    gint64 gpus = state ? gf_gres_count_in(state->gres, "gpu") : 0;
    if (gpus == 0 || gf_watch_now() > count->parsed + OLDEST_CONFIG)
        return TRUE;
    double part = 0;
    gint64 memory = 0;
    GF_FOREACH (const GfEntry, entry, entries) {
        part += entry->cgroup ? gf_job_use_cpu_part(entry->cgroup) : 1;
        memory += entry->cgroup ? gf_job_use_most_memory(entry->cgroup) : G_MAXUINT32;
    }
    const GfConfig *config = count->snapshot->config;
    gint64 cores = state->sockets * state->cores_per_socket;
    gint64 all_cpus = state->cpus > cores ? cores * state->threads_per_core : cores;
    GfFree free = {free_gpus, MAX(state->cpus - (gint64)(part * (double)all_cpus + 0.5), 0),
                   gf_census_counts_memory(config, state->memory) ? MAX(state->memory - memory, 0)
                                                                  : GF_UNKNOWN};
    GfSourcedShare share = gf_share_on_node(settings, config, state->partitions, gpus,
                                            (GfAmount){state->cpus, state->memory});
    return gf_stranding(free, share.share).gpus > 0;
}

static gboolean is_culprit(const GfNodeCensus *census, const GfJob *job)
{
    for (guint i = 0; census && i < census->culprits->len; i++)
        if (g_array_index(census->culprits, GfCulprit, i).job == job)
            return TRUE;
    return FALSE;
}

/* A job's record is asked for once, and again only while the job is to blame. */
static GfCluster *ask(const GfNodeCount *count, const char *node, const GPtrArray *entries)
{
    g_autoptr(GArray) wanted = gf_numbers_new();
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    GF_FOREACH (const GfEntry, entry, entries) {
        const GfJob *job = count->index ? gf_cluster_job(count->index, entry->job) : NULL;
        if (job && job->state == GF_JOB_RUNNING && !is_culprit(count->census, job) &&
            gf_watch_now() - count->asked < gf_now() - entry->since)
            g_ptr_array_add(kept, (gpointer)job);
        else
            gf_numbers_add(wanted, entry->job);
    }
    GfCluster *cluster = gf_slurm_helper_query_node(node, wanted, NULL);
    for (guint i = 0; cluster && i < kept->len; i++)
        g_ptr_array_add(cluster->jobs, gf_record_copy(&gf_job_type, kept->pdata[i]));
    return cluster;
}

/* The controller brings a node's totals up to date only when it is asked for all nodes. */
static void add_up_jobs(GfCluster *cluster, const GfClusterIndex *index)
{
    GF_FOREACH (GfNodeState, state, cluster->nodes) {
        gint64 cpus = 0, memory = 0;
        GF_FOREACH (const GfJobOnNode, held, gf_cluster_jobs_on_node(index, state->name)) {
            cpus += held->job->state == GF_JOB_RUNNING ? MAX(held->allocation->cpus, 0) : 0;
            memory += MAX(held->allocation->memory, 0);
        }
        state->cpus_allocated = MIN(cpus, state->cpus);
        state->memory_allocated = MIN(memory, state->memory);
    }
}

static gboolean renew(GfNodeCount *count, const GfGpuList *gpu_list, const GPtrArray *entries)
{
    GfCluster *cluster = ask(count, gpu_list->node, entries);
    if (!cluster) {
        count->failed = gf_watch_now();
        return FALSE;
    }
    g_clear_pointer(&count->census, gf_node_census_free);
    g_clear_pointer(&count->index, gf_cluster_index_free);
    count->asked = gf_watch_now();
    if (count->asked > count->parsed + OLDEST_ANSWER) {
        gf_snapshot_free(count->snapshot);
        count->snapshot = gf_conf_read(gpu_list->conf, NULL);
        count->parsed = count->asked;
    }
    gf_cluster_free(count->snapshot->cluster);
    count->snapshot->cluster = cluster;
    count->index = gf_cluster_index_new(cluster);
    add_up_jobs(cluster, count->index);
    return TRUE;
}

gboolean gf_node_count_take(GfNodeCount *count, const GfLedger *ledger, const GfGpuList *gpu_list,
                            const GfNodeCensus **census)
{
    *census = NULL;
    g_autoptr(GPtrArray) entries = list_entries(ledger, gpu_list->node);
    g_autoptr(GString) jobs = g_string_new(NULL);
    gint64 oldest = G_MAXINT64, free_gpus = count_free_gpus(gpu_list, entries);
    GF_FOREACH (const GfEntry, entry, entries) {
        g_string_append_printf(jobs, "%" PRId64 "@%" PRId64 " ", entry->job, entry->since);
        oldest = MIN(oldest, entry->since);
    }
    /* A job with a whole node may have asked for fewer GPUs than that brought. */
    gboolean may_be_whole =
        entries->len == 1 && ((const GfEntry *)entries->pdata[0])->cards->len > 1;
    GfSettings *settings = ledger->state->settings;
    if (entries->len == 0 ||
        !(free_gpus > 0 ? may_lack_shares(count, settings, gpu_list->node, entries, free_gpus)
                        : may_be_whole))
        return TRUE;

    gboolean is_same = g_strcmp0(jobs->str, count->jobs) == 0;
    gboolean is_settled = free_gpus == 0 && count->census && count->census->culprits->len == 0;
    if (!is_same || (!is_settled && gf_watch_now() >= count->asked + OLDEST_ANSWER)) {
        if (gf_now() < oldest + YOUNGEST || gf_watch_now() < count->failed + PAUSE_AFTER_FAILURE ||
            !renew(count, gpu_list, entries))
            return FALSE;
        gf_replace(&count->jobs, g_strdup(jobs->str));
    }
    GfSnapshot snapshot = *count->snapshot;
    snapshot.settings = settings;
    const GfNodeState *state = gf_cluster_node(count->index, gpu_list->node);
    g_clear_pointer(&count->census, gf_node_census_free);
    /* Without its partitions' settings, a job might be blamed for what it was given unasked. */
    if (state && snapshot.config->files[GF_ROLE_SLURM].complete)
        *census = count->census = gf_census_of_node(&snapshot, count->index, state);
    return TRUE;
}
