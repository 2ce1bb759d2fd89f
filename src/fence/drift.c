#include "fence/drift.h"

#include "base/base.h"
#include "base/moment.h"
#include "base/numbers.h"
#include "fence/job-processes.h"
#include "ledger/leases.h"
#include "slurm/slurm-helper.h"

#include <inttypes.h>

/* An allocation may sit for days between steps, so the questions about it grow rare. */
#define FIRST_PAUSE 2
#define LONGEST_PAUSE 64
/* On a busy node, a first step and an epilog both take a while to come. */
#define IDLE_PATIENCE 8

typedef struct {
    char *node;
    gint64 job;
    gint64 due, pause, last_step; /* seconds, on the monotonic clock */
    gboolean suspect, over;
} Watch;

struct GfDrift {
    GHashTable *watches; /* by run: node, job and start */
    gboolean is_urgent;
};

static void watch_free(gpointer data)
{
    Watch *watch = data;
    g_free(watch->node);
    g_free(watch);
}

static GHashTable *watches_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, watch_free);
}

GfDrift *gf_drift_new(void)
{
    GfDrift *drift = g_new(GfDrift, 1);
    *drift = (GfDrift){watches_new(), FALSE};
    return drift;
}

void gf_drift_free(GfDrift *drift)
{
    if (drift)
        g_hash_table_unref(drift->watches);
    g_free(drift);
}

static void inspect(Watch *watch, GfTransaction *transaction, GfEntry *entry, gint64 now)
{
    if (now < watch->due && !watch->over)
        return;
    if (watch->over && !gf_ledger_claim(transaction->ledger, entry))
        return;
    gboolean has_step = gf_entry_has_step(entry);
    if (watch->over && !has_step && !gf_entry_has_ended(entry)) {
        gf_ledger_notice(transaction->ledger,
                         "job %" PRId64 " ended with no epilog; it can open its GPUs no longer",
                         entry->job);
        g_ptr_array_unref(gf_leases_revoke(entry->node, entry->job));
        entry->until = gf_now();
        entry->changed = TRUE;
        return;
    }
    watch->over = FALSE;
    watch->last_step = has_step ? now : watch->last_step;
    watch->suspect = now - watch->last_step >= IDLE_PATIENCE;
    watch->pause = watch->suspect ? MIN(2 * watch->pause, LONGEST_PAUSE) : FIRST_PAUSE;
    watch->due = now + watch->pause;
}

void gf_drift_inspect(GfDrift *drift, GfTransaction *transaction)
{
    gint64 now = g_get_monotonic_time() / G_USEC_PER_SEC;
    g_autoptr(GHashTable) former = drift->watches;
    drift->watches = watches_new();
    GF_FOREACH (GfEntry, entry, transaction->ledger->entries) {
        if (gf_entry_has_ended(entry))
            continue;
        char *run = g_strdup_printf("%s %" PRId64 " %" PRId64, entry->node, entry->job,
                                    gf_entry_start_time(entry));
        const Watch *known = g_hash_table_lookup(former, run);
        Watch *watch = g_new(Watch, 1);
        *watch = known              ? *known
                 : drift->is_urgent ? (Watch){.due = now, .last_step = now - IDLE_PATIENCE}
                                    : (Watch){.due = now + FIRST_PAUSE, .last_step = now};
        watch->job = entry->job;
        watch->node = g_strdup(entry->node);
        g_hash_table_insert(drift->watches, run, watch);
        inspect(watch, transaction, entry, now);
    }
}

static gboolean is_over(const GfClusterIndex *index, const Watch *watch)
{
    const GfJob *job = gf_cluster_job(index, watch->job);
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(index, watch->node))
        if (job_on_node->job == job)
            return FALSE;
    return !job || job->state != GF_JOB_COMPLETING;
}

void gf_drift_ask(GfDrift *drift)
{
    g_autoptr(GList) watches = g_hash_table_get_values(drift->watches);
    g_autoptr(GArray) jobs = gf_numbers_new();
    for (const GList *item = watches; item; item = item->next)
        if (((const Watch *)item->data)->suspect)
            gf_numbers_add(jobs, ((const Watch *)item->data)->job);
    if (jobs->len == 0)
        return;

    /* With no answer, a job keeps its grant. */
    g_autoptr(GfCluster) cluster = gf_slurm_helper_query_jobs(jobs, NULL);
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    for (const GList *item = watches; item; item = item->next) {
        Watch *watch = item->data;
        watch->over = cluster && watch->suspect && is_over(index, watch);
        watch->suspect = FALSE;
    }
}

static void take_turn(GfDrift *drift)
{
    g_autoptr(GfTransaction) transaction = gf_transaction_open(NULL);
    if (!transaction)
        return;
    gf_ledger_export_slurm_conf(transaction->ledger);
    gf_drift_inspect(drift, transaction);
    gf_transaction_commit(transaction, NULL);
}

void gf_drift_repair(void)
{
    g_autoptr(GfDrift) drift = gf_drift_new();
    drift->is_urgent = TRUE;
    take_turn(drift);
    gf_drift_ask(drift);
    take_turn(drift);
}
