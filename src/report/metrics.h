/* An audit and a census in Prometheus's text format. docs/monitoring.md lists the metrics. */
#pragma once

#include "model/census.h"
#include "model/finding.h"

/* `only` is the one node of which to speak, or NULL for all. `now` is in seconds since 1970. */
void gf_report_metrics(GString *out, const GfAudit *audit, const GfCensus *census,
                       const GPtrArray *snapshots, const char *only, gint64 now);
