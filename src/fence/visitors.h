/* Who is on a job's GPUs already when the job, or the watch over it, begins. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* Those who hold them with no grant. `only` is the job, or NULL for every job. */
void gf_visitors_add_holders(const GfKernel *kernel, GfLedger *ledger, GfEntry *only);

/* The other running jobs that Slurm gave one of a job's GPUs. The array borrows them. */
GPtrArray *gf_visitors_list_sharers(const GfLedger *ledger, const GfEntry *entry);
/* Tells the job and each of those of one another. */
void gf_visitors_add_sharers(GfLedger *ledger, GfEntry *entry);
