/* Processes that outlive their job: reported, or killed if the site chooses. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* Those in the cgroups of ended jobs. A job that has none left leaves the ledger. */
void gf_leftovers_settle(GfLedger *ledger);

/* Those of a job's user, outside every job, that still hold the GPUs of a job that has just ended.
 */
void gf_leftovers_find_escaped(const GfKernel *kernel, GfLedger *ledger, const GfEntry *ended);

/* Whether one of a job's steps is running. */
gboolean gf_entry_has_step(const GfEntry *entry);
/* Whether a program has been started in a job's cgroup, and is still there. */
gboolean gf_cgroup_has_task(const char *cgroup);
