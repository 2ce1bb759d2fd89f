#include "programs/gpufenced/watched-jobs.h"

#include "base/numbers.h"
#include "ledger/use-report.h"
#include "model/gres.h"
#include "slurm/slurm-helper.h"

gint64 gf_watch_now(void)
{
    return g_get_monotonic_time() / G_USEC_PER_SEC;
}

/* A hook that has the lock is soon done. */
void gf_watch_mark_entry(GfEntry *copy, size_t flag)
{
    gboolean *is_marked = G_STRUCT_MEMBER_P(copy, flag);
    GF_AUTOCLOSE int lock = *is_marked ? -1 : gf_store_lock_job(copy->job, NULL);
    g_autoptr(GfEntry) entry = lock >= 0 ? gf_entry_read(copy->node, copy->job) : NULL;
    if (!entry || gf_entry_start_time(entry) != gf_entry_start_time(copy))
        return;
    G_STRUCT_MEMBER(gboolean, entry, flag) = TRUE;
    *is_marked = gf_entry_write(entry, NULL);
}

static void gpu_free(gpointer data)
{
    gf_job_gpu_free(((GfWatchedGpu *)data)->use);
    g_free(data);
}

static void job_free(gpointer data)
{
    GfWatchedJob *job = data;
    g_ptr_array_unref(job->gpus);
    gf_entry_free(job->entry);
    g_free(job);
}

GPtrArray *gf_watched_jobs_new(void)
{
    return g_ptr_array_new_with_free_func(job_free);
}

/* What a former gpufenced counted. */
static gint64 find_idle_total(const GfUseReport *former, const GfEntry *entry, const char *device)
{
    if (former)
        GF_FOREACH (const GfJobGpu, use, former->gpus)
            if (gf_job_gpu_is_of(use, entry) && g_str_equal(use->device, device))
                return MAX(use->idle_total, 0);
    return 0;
}

static GfWatchedJob *job_new(const GfEntry *entry, GfAccounts *accounts, const GfUseReport *former)
{
    GfWatchedJob *job = g_new0(GfWatchedJob, 1);
    job->entry = gf_record_copy(&gf_entry_type, entry);
    job->gpus = g_ptr_array_new_with_free_func(gpu_free);
    GF_FOREACH (const GfCard, card, job->entry->cards) {
        GfJobGpu *use = gf_record_new(&gf_job_gpu_type);
        use->node = g_strdup(entry->node);
        use->job = entry->job;
        use->started = entry->since;
        use->user = g_strdup(gf_accounts_user(accounts, entry->uid));
        use->device = g_strdup(card->gpu->device);
        use->state = GF_USE_UNKNOWN;
        use->idle_total = find_idle_total(former, entry, use->device);
        GfWatchedGpu *gpu = g_new(GfWatchedGpu, 1);
        *gpu = (GfWatchedGpu){use, card, gf_watch_now(), .idle_before = use->idle_total};
        g_ptr_array_add(job->gpus, gpu);
    }
    return job;
}

void gf_watched_jobs_follow(GPtrArray *jobs, const GfLedger *ledger)
{
    g_autoptr(GfUseReport) former = jobs->len == 0 ? gf_use_report_read() : NULL;
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = jobs->len; i-- > 0;) {
        const GfEntry *watched = ((const GfWatchedJob *)jobs->pdata[i])->entry;
        GfEntry *entry = gf_ledger_find(ledger, watched->node, watched->job);
        if (entry && !gf_entry_has_ended(entry) &&
            gf_entry_start_time(entry) == gf_entry_start_time(watched))
            g_hash_table_add(known, entry);
        else
            g_ptr_array_remove_index(jobs, i);
    }
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->cards->len > 0 && !gf_entry_has_ended(entry) &&
            !g_hash_table_contains(known, entry))
            g_ptr_array_add(jobs, job_new(entry, accounts, former));
}

static void set_parts(GfWatchedJob *job, const GPtrArray *own)
{
    g_autoptr(GArray) parts = gf_gres_gpu_indexes(own, TRUE);
    GF_FOREACH (GfWatchedGpu, gpu, job->gpus) {
        gpu->use->is_part = parts && gf_numbers_contain(parts, gpu->card->idx);
        gpu->use->card_shards = gpu->card->shards;
        gpu->use->shards = gf_gres_count_shards_of(own, gpu->card->idx, &gpu->use->card_shards);
    }
    job->knows_parts = TRUE;
}

static void ask_on_node(GPtrArray *jobs, const char *node)
{
    g_autoptr(GArray) numbers = gf_numbers_new();
    GF_FOREACH (const GfWatchedJob, job, jobs)
        if (!job->knows_parts && g_str_equal(job->entry->node, node))
            gf_numbers_add(numbers, job->entry->job);
    gf_numbers_sort(numbers);
    if (numbers->len == 0)
        return;
    g_autoptr(GfCluster) cluster = gf_slurm_helper_query_jobs(numbers, NULL);
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    GF_FOREACH (const GfJobOnNode, record, gf_cluster_jobs_on_node(index, node))
        GF_FOREACH (GfWatchedJob, job, jobs)
            if (job->entry->job == record->job->id && g_str_equal(job->entry->node, node))
                set_parts(job, record->gres);
}

void gf_watched_jobs_ask_for_parts(GPtrArray *jobs, const GfLedger *ledger)
{
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists)
        if (gpu_list->has_shares)
            ask_on_node(jobs, gpu_list->node);
}

void gf_watched_gpu_set_used(GfWatchedJob *job, GfWatchedGpu *gpu)
{
    gpu->last_used = gf_watch_now();
    gpu->idle_before = gpu->use->idle_total;
    gpu->is_told = gpu->use->idle = FALSE;
    gpu->use->unused = 0;
    job->idle_warned = 0;
}

void gf_watched_jobs_judge(const GPtrArray *jobs, gint64 after)
{
    GF_FOREACH (const GfWatchedJob, job, jobs) {
        GF_FOREACH (const GfWatchedGpu, gpu, job->gpus) {
            GfJobGpu *use = gpu->use;
            use->unused = use->state < GF_USE_WORKING ? gf_watch_now() - gpu->last_used : 0;
            use->idle = after > 0 && use->unused >= after;
            use->idle_total = gpu->idle_before + (use->idle ? use->unused : 0);
        }
    }
}

guint gf_watched_jobs_count_idle(const GPtrArray *jobs)
{
    guint count = 0;
    GF_FOREACH (const GfWatchedJob, job, jobs)
        GF_FOREACH (const GfWatchedGpu, gpu, job->gpus)
            count += gpu->use->idle ? 1 : 0;
    return count;
}
