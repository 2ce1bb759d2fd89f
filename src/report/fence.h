/* The fence's status and log, and what the ledger has on one job. */
#pragma once

#include "ledger/types/entry.h"

/* `status` is NULL if no mode has been set. `entries` holds the GfEntry of each running job. */
void gf_fence_text(GString *out, const GfFenceStatus *status, const GPtrArray *entries);
json_t *gf_fence_json(const GfFenceStatus *status, const GPtrArray *entries);

void gf_events_text(GString *out, const GPtrArray *events);
json_t *gf_events_json(const GPtrArray *events);

/* `runs` holds a GfEntry for each time that the job ran here. */
void gf_runs_text(GString *out, const GPtrArray *runs);
json_t *gf_runs_json(gint64 job, const GPtrArray *runs);
