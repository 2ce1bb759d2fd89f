/* Processes that are still in the cgroup of a job that has ended. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* Whether the settings and the mode say that a leftover with this activity is ended. */
gboolean gf_leftover_must_go(const GfState *state, GfActivity activity);
/* A line for the log. `gpu` may be NULL. */
GfEvent *gf_leftover_event(const GfEntry *ended, const GfProcess *process, const char *gpu,
                           gboolean killed);
/* Whether the job was requeued, and is back in its cgroup without the plugin having seen it. */
gboolean gf_leftovers_are_a_new_run(const GfEntry *ended);

/*
 * In the epilog, before the next job can start: ends those that must go, and waits a few seconds
 * for them. Those that go on computing are recorded, so that the next job is told.
 */
void gf_leftovers_clear(const GfEntry *ended);

/* Reports those of each ended job. A job that has none left leaves the ledger and the kernel. */
void gf_leftovers_settle(const GfKernel *kernel, GfLedger *ledger);
