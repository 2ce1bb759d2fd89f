/* Makes the kernel's maps say what the ledger says, and reads back what the ledger has lost. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/*
 * A job whose grant does not fit is dropped from the ledger, and so left to Slurm. Maps that are
 * new, and so known to no hook, may be filled from a ledger that was only read.
 */
void gf_sync(const GfKernel *kernel, GfLedger *ledger, GfMode mode);

/* Makes an entry for each grant that has none, and takes the mode if the ledger has none. */
void gf_sync_recover(const GfKernel *kernel, GfLedger *ledger);
