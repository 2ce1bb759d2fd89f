/* A census, written out. */
#pragma once

#include "model/census.h"
#include "report/grid.h"

/* "10 of 24 GPUs are stranded: 10 by CPUs." */
char *gf_census_verdict(const GfCensus *census);
/* Partitions, nodes, culprits and pending jobs. Nodes with none stranded come only with `all`. */
GPtrArray *gf_census_grids(const GfCensus *census, gboolean all, guint max_rows);

void gf_census_text(GString *out, const GfCensus *census, gboolean all, gboolean colour);
json_t *gf_census_json(const GfCensus *census);
