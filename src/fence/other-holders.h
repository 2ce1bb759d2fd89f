/* Who else is on a job's GPUs: what `who --job` lists, and what the job is told. */
#pragma once

#include "ledger/ledger.h"

/*
 * Claims the jobs, other than the event's own, that had its GPU at some time from `first` to
 * `last`, in milliseconds. The array borrows them. NULL if one of them cannot be claimed now.
 */
GPtrArray *gf_other_holders_claim_owners(GfLedger *ledger, const GfEvent *event, gint64 first,
                                         gint64 last);

/* Tells the jobs that Slurm gave the same GPU of one another. */
void gf_other_holders_add_sharers(GfLedger *ledger);

/* Whether gf_other_holders_tell() has anything to say. It needs no lock, if the entry is not
 * stored. */
gboolean gf_other_holders_have_news(GfEntry *entry);
/* What to tell a job of the users of its GPUs that it has not been told of, a line each. */
GPtrArray *gf_other_holders_tell(GfEntry *entry);
