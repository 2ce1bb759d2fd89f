/* The stored costs of the running jobs that have stranded GPUs. Only root can read them. */
#pragma once

#include "ledger/types/entry.h"
#include "model/node/job-cost.h"

/* One with no jobs is removed. */
void gf_cost_report_write(const GfCostReport *report);
/* Never NULL. */
GfCostReport *gf_cost_report_read(void);
/* The cost of this run of the job, or NULL. */
GfJobCost *gf_cost_report_find(const GfCostReport *report, const GfEntry *entry);
