/* Stranded time, written out. */
#pragma once

#include "model/losses.h"
#include "report/grid.h"

/* GPU-seconds as hours, with the decimals that their size calls for. */
char *gf_hours_format(double seconds);
/* The same to a millionth of an hour, which drops what rounding has added. */
json_t *gf_hours_json(double seconds);

/* A few sentences with the totals. */
GPtrArray *gf_losses_verdict(const GfLosses *losses);
/* By week, partition, user and shape; what each policy would have done; and the worst jobs. */
GPtrArray *gf_losses_grids(const GfLosses *losses);
/* What was left out or could not be seen, a sentence each. */
GPtrArray *gf_losses_caveats(const GfLosses *losses);

/* These two need the losses' `advice`. */
void gf_losses_text(GString *out, const GfLosses *losses, gboolean colour);
json_t *gf_losses_json(const GfLosses *losses);
/* Tab-separated lines for `count` of the notable jobs from `first`. A heading precedes job 0. */
void gf_losses_list(GString *out, const GfLosses *losses, guint first, guint count);
