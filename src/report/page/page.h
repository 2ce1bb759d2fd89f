/* The HTML page. It has no script, and refers to nothing outside itself. */
#pragma once

#include "model/finding.h"
#include "model/gpu-hours.h"

/* Past this, a chart has a bar for each week. */
#define GF_CHART_MAX_DAYS 100

typedef struct {
    const GfAudit *audit;
    const GfCensus *census;
    const GfLosses *losses;      /* or NULL, */
    const char *history_failure; /* perhaps for this reason */
    gint64 made;
    const GfGpuHours *hours; /* with `losses` */
} GfPage;

void gf_page_write(GString *out, const GfPage *page);

/* Its parts. */
void gf_page_findings(GString *out, const GfAudit *audit);
void gf_page_map(GString *out, const GfCensus *census, const GfAudit *audit);
void gf_page_chart(GString *out, const GfLosses *losses);
void gf_page_gpu_hours(GString *out, const GfGpuHours *hours);
/* Whether one of a chart's `count` bars has its date below it. */
gboolean gf_page_chart_has_label(guint bar, guint count);
/* Ends with NULL. */
extern const char *const gf_page_style[];
extern const char *const gf_gpu_state_words[];

/* Appends `format`, which is markup. Whatever its arguments hold stays text, and printable. */
void gf_html(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
