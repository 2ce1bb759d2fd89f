#include "ledger/cost-report.h"

#include "ledger/store.h"

#define NAME "costs.json"

void gf_cost_report_write(const GfCostReport *report)
{
    if (report->jobs->len == 0 ||
        !gf_store_write(&gf_cost_report_type, report, NAME, GF_READERS_NONE, NULL))
        gf_store_remove(NAME);
}

GfCostReport *gf_cost_report_read(void)
{
    GfCostReport *report = gf_store_read(&gf_cost_report_type, NAME, NULL);
    return report ? report : gf_record_new(&gf_cost_report_type);
}

GfJobCost *gf_cost_report_find(const GfCostReport *report, const GfEntry *entry)
{
    GF_FOREACH (GfJobCost, cost, report->jobs)
        if (cost->job == entry->job && cost->started == entry->since &&
            g_str_equal(cost->node, entry->node))
            return cost;
    return NULL;
}
