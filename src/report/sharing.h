/* What shared cores won and cost over a stretch of history, written out. */
#pragma once

#include "model/losses.h"
#include "report/grid.h"

#include <jansson.h>

/* These add nothing where no node shares its cores. The first adds sentences. */
void gf_sharing_describe(GPtrArray *lines, const GfLosses *losses);
void gf_sharing_add_grid(GPtrArray *grids, const GfLosses *losses);
/* And this is then null. */
json_t *gf_sharing_json(const GfLosses *losses);
