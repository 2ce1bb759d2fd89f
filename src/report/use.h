/* What a job used, beside what it held. */
#pragma once

#include "model/census.h"
#include "report/grid.h"

#include <jansson.h>

#define GF_USE_HEADINGS "| CPUs used| Memory used"

gboolean gf_use_is_known(GfUse use);
void gf_grid_put_use(GfGrid *grid, GfUse use);
/* Adds `cpus_used` and `memory_used` to `object`, and returns it. */
json_t *gf_json_with_use(json_t *object, GfUse use);
