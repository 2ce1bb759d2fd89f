/* Turns what the kernel saw into events. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* Takes the kernel's sightings: into the log, and to the jobs that they concern. */
void gf_sightings_collect(const GfKernel *kernel, GfLedger *ledger);

/*
 * A GfEvent for each process that has a GPU open without a grant, as if it opened it now. NULL if
 * the kernel refuses.
 */
GPtrArray *gf_sightings_scan(const GfKernel *kernel, const GfLedger *ledger);

/* What to tell a job of the denials that it has not been told of, a line each. */
GPtrArray *gf_sightings_tell(GfEntry *entry, GfTelling telling);
