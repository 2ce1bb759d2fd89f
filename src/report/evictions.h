/* What `gpufence evict` found and did, written out. Each of `evictions` is a GfEviction. */
#pragma once

#include "model/node/eviction.h"

void gf_evictions_text(GString *out, const GfNodeView *view, const GPtrArray *evictions,
                       gboolean colour);
json_t *gf_evictions_json(const GfNodeView *view, const GPtrArray *evictions, gboolean applied);
