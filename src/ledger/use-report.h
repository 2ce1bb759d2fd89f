/* The stored report of how the running jobs use their GPUs. Only root can read it. */
#pragma once

#include "ledger/types/entry.h"
#include "model/node/gpu-use.h"

/* NULL removes it. */
void gf_use_report_write(const GfUseReport *report);
/* Without the jobs that have ended since. NULL if gpufenced is not keeping it current. */
GfUseReport *gf_use_report_read_current(void);
/* However old it is; or NULL. */
GfUseReport *gf_use_report_read(void);

/* Whether that is a GPU of this run of the job. */
gboolean gf_job_gpu_is_of(const GfJobGpu *use, const GfEntry *entry);
/* What to tell a job at its end: a line for each GPU that was idle. */
GPtrArray *gf_use_report_sum_up(const GfEntry *entry);
