/* GPU-hours given and used, written out. */
#pragma once

#include "model/gpu-hours.h"
#include "report/grid.h"

/* A few sentences with the totals. */
GPtrArray *gf_gpu_hours_verdict(const GfGpuHours *hours);
/* By account, user, partition and model, with `limit` rows each at most; and by week. */
GPtrArray *gf_gpu_hours_grids(const GfGpuHours *hours, guint limit);
/* What a row is called in a table or a chart. */
const char *gf_hours_row_label(const GfHoursRow *row);
/* "45 s", "12 min", "3.5 h" or "2.0 days"; "-" for GF_UNKNOWN. */
char *gf_wait_format(gint64 seconds);

void gf_gpu_hours_text(GString *out, const GfGpuHours *hours, gboolean all, gboolean colour);
json_t *gf_gpu_hours_json(const GfGpuHours *hours);
/* One table with every row. No name in it is taken for a formula by a spreadsheet. */
void gf_gpu_hours_csv(GString *out, const GfGpuHours *hours);
/* What was left out or could not be seen, a sentence each. */
GPtrArray *gf_gpu_hours_caveats(const GfGpuHours *hours);
