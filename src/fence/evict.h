/* Ends processes that hold GPUs with no right to them. */
#pragma once

#include "model/node/eviction.h"

/*
 * For each GfEviction with GF_EVICT_END: SIGTERM, and after `grace` seconds SIGKILL. Its `action`
 * then says what came of that. Each signal is logged before it is sent: to syslog, and with
 * `has_fence` to the fence's log.
 */
void gf_evictions_apply(GPtrArray *evictions, guint grace, gboolean has_fence);
