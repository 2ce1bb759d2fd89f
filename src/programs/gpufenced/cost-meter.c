#include "programs/gpufenced/cost-meter.h"

#include "base/moment.h"
#include "host/job-use.h"
#include "ledger/cost-report.h"
#include "policy/job-cost.h"
#include "programs/gpufenced/node-count.h"
#include "programs/gpufenced/watched-jobs.h"

/* For how long a job may have stranded GPUs before a count finds it. */
#define LONGEST_UNSEEN 15

struct GfCostMeter {
    GfCostReport *report;
    GHashTable *counts; /* GfNodeCount, by node */
    gboolean is_known;  /* the last count gave every rate */
    gint64 polled;      /* the last poll at which the rates were known */
};

GfCostMeter *gf_cost_meter_new(void)
{
    GfCostMeter *meter = g_new0(GfCostMeter, 1);
    meter->report = gf_cost_report_read();
    meter->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, gf_node_count_free);
    meter->polled = gf_now();
    GF_FOREACH (GfJobCost, cost, meter->report->jobs)
        cost->counted = meter->polled;
    return meter;
}

void gf_cost_meter_free(GfCostMeter *meter)
{
    if (!meter)
        return;
    gf_cost_report_free(meter->report);
    g_hash_table_unref(meter->counts);
    g_free(meter);
}

static void charge(GfCostMeter *meter, const GfLedger *ledger, const GfNodeCensus *node,
                   const GfCulprit *culprit)
{
    const GfEntry *entry = gf_ledger_find(ledger, node->state->name, culprit->job->id);
    /* So that a job gets one line, only its first node counts. */
    const GfAllocation *first = culprit->job->allocations->pdata[0];
    if (!entry || !g_str_equal(first->nodes, entry->node))
        return;
    GfJobCost *cost = gf_cost_report_find(meter->report, entry);
    if (!cost) {
        cost = gf_record_append(meter->report->jobs, &gf_job_cost_type);
        cost->node = g_strdup(entry->node);
        cost->job = entry->job;
        cost->started = entry->since;
        cost->counted = MAX(MAX(entry->since, meter->polled), gf_now() - LONGEST_UNSEEN);
    }
    cost->was_suspended |= culprit->job->was_suspended;
    gf_job_cost_charge(cost, node, culprit);
}

/* FALSE if it is too soon to say for some node. */
static gboolean set_rates(GfCostMeter *meter, const GfLedger *ledger)
{
    gboolean is_known = TRUE;
    GF_FOREACH (GfJobCost, cost, meter->report->jobs)
        cost->rate = 0;
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists) {
        if (!g_hash_table_contains(meter->counts, gpu_list->node))
            g_hash_table_insert(meter->counts, g_strdup(gpu_list->node), gf_node_count_new());
        const GfNodeCensus *node;
        is_known &= gf_node_count_take(g_hash_table_lookup(meter->counts, gpu_list->node), ledger,
                                       gpu_list, &node);
        for (guint i = 0; node && i < node->culprits->len; i++)
            charge(meter, ledger, node, &g_array_index(node->culprits, GfCulprit, i));
    }
    return is_known;
}

/* Returns the job's entry, or NULL if it has ended. */
static GfEntry *measure(const GfLedger *ledger, GfJobCost *cost)
{
    GfEntry *entry = gf_ledger_find(ledger, cost->node, cost->job);
    if (!entry || entry->since != cost->started || gf_entry_has_ended(entry))
        return NULL;
    gf_job_cost_count(cost, gf_now());
    if (entry->cgroup) {
        GfJobSample sample = gf_job_use_sample(entry->cgroup);
        gf_job_cost_add_sample(cost, &sample, gf_now());
    }
    return entry;
}

static void update_report(GfCostMeter *meter, const GfLedger *ledger)
{
    GPtrArray *costs = meter->report->jobs;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (guint i = costs->len; i-- > 0;) {
        GfEntry *entry = measure(ledger, costs->pdata[i]);
        if (entry)
            g_ptr_array_add(entries, entry);
        else
            g_ptr_array_remove_index(costs, i);
    }
    gf_cost_report_write(meter->report);
    GF_FOREACH (GfEntry, entry, entries)
        gf_watch_mark_entry(entry, offsetof(GfEntry, has_stranded));
}

void gf_cost_meter_poll(GfCostMeter *meter, const GfLedger *ledger, gboolean has_changed)
{
    gint64 now = gf_now();
    if (!ledger || !gf_settings_tells_of_stranding(ledger->state->settings)) {
        g_ptr_array_set_size(meter->report->jobs, 0);
        gf_cost_report_write(meter->report);
        meter->polled = now;
        meter->is_known = FALSE;
        return;
    }
    if (has_changed || !meter->is_known)
        meter->is_known = set_rates(meter, ledger);
    if (meter->report->jobs->len > 0)
        update_report(meter, ledger);
    if (meter->is_known)
        meter->polled = now;
}
