/* Processes that outlive their job: reported, or killed if the site chooses. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* Those in the cgroups of ended jobs. A job that has none left leaves the ledger. */
void gf_leftovers_settle(GfLedger *ledger);

/*
 * Those of a job's user, outside every job, that still hold the GPUs of a job that has just ended.
 */
void gf_leftovers_find_escaped(const GfKernel *kernel, GfLedger *ledger, const GfEntry *ended);
