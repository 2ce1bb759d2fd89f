#include "ledger/use-report.h"

#include "base/moment.h"
#include "ledger/entries.h"
#include "ledger/store.h"

#define NAME "use.json"
/* In seconds: a driver or the controller may be slow. */
#define LATENESS 120

void gf_use_report_write(const GfUseReport *report)
{
    if (!report || !gf_store_write(&gf_use_report_type, report, NAME, GF_READERS_NONE, NULL))
        gf_store_remove(NAME);
}

GfUseReport *gf_use_report_read(void)
{
    return gf_store_read(&gf_use_report_type, NAME, NULL);
}

gboolean gf_job_gpu_is_of(const GfJobGpu *use, const GfEntry *entry)
{
    return use->job == entry->job && use->started == entry->since &&
           g_str_equal(use->node, entry->node);
}

GfUseReport *gf_use_report_read_current(void)
{
    g_autoptr(GfUseReport) report = gf_use_report_read();
    if (!report || gf_store_find_daemon() != GF_DAEMON_RUNNING ||
        gf_now() > report->time + report->period + LATENESS)
        return NULL;
    for (guint i = report->gpus->len; i-- > 0;) {
        const GfJobGpu *use = report->gpus->pdata[i];
        g_autoptr(GfEntry) entry = gf_entry_read(use->node, use->job);
        if (!entry || gf_entry_has_ended(entry) || !gf_job_gpu_is_of(use, entry))
            g_ptr_array_remove_index(report->gpus, i);
    }
    return g_steal_pointer(&report);
}

GPtrArray *gf_use_report_sum_up(const GfEntry *entry)
{
    GPtrArray *lines = gf_strings_new();
    g_autoptr(GfUseReport) report = entry->was_idle ? gf_use_report_read() : NULL;
    if (!report)
        return lines;
    g_autofree char *whole = gf_seconds_describe(gf_now() - entry->since);
    GF_FOREACH (const GfJobGpu, use, report->gpus) {
        if (!gf_job_gpu_is_of(use, entry) || use->idle_total <= 0)
            continue;
        g_autofree char *idle = gf_seconds_describe(use->idle_total);
        g_ptr_array_add(lines,
                        g_strdup_printf("job %" PRId64 " left %s on %s idle for %s of its %s.",
                                        use->job, use->device, use->node, idle, whole));
    }
    return lines;
}
