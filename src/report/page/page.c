#include "report/page/page.h"

#include "base/moment.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/census.h"
#include "report/gpu-hours.h"
#include "report/losses.h"
#include "report/share.h"

#define MAX_ROWS 200
#define MAX_OPEN_ROWS 12

void gf_html(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* GLib's escaping goes byte by byte, and leaves what is not UTF-8 to the next step. */
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *printable = gf_text_printable(markup);
    g_string_append(out, printable);
}

static void put_row(GString *out, const GfGrid *grid, gpointer *cells)
{
    gboolean is_head = cells == grid->headings->pdata;
    g_string_append(out, "<tr>");
    GF_FOREACH (const char, heading, grid->headings)
        gf_html(out, *heading == ' ' ? "<%s class=number>%s" : "<%s>%s", is_head ? "th" : "td",
                (const char *)cells[heading_index]);
    g_string_append_c(out, '\n');
}

static void put_grids(GString *out, const GPtrArray *grids, guint max_open_rows)
{
    GF_FOREACH (const GfGrid, grid, grids) {
        guint rows = grid->cells->len / grid->headings->len;
        if (rows == 0)
            continue;
        if (rows <= max_open_rows)
            gf_html(out, "<details open><summary>%s</summary>", grid->title);
        else
            gf_html(out, "<details><summary>%s (%" PRId64 ")</summary>", grid->title,
                    rows + grid->omitted);
        g_string_append(out, "<div class=scroll><table>");
        put_row(out, grid, grid->headings->pdata);
        for (guint i = 0; i < grid->cells->len; i += grid->headings->len)
            put_row(out, grid, grid->cells->pdata + i);
        g_string_append(out, "</table></div>");
        if (grid->omitted > 0)
            gf_html(out, "<p class=faint>and %" PRId64 " more</p>", grid->omitted);
        g_string_append(out, "</details>\n");
    }
}

static void put_caveats(GString *out, const GPtrArray *caveats)
{
    GF_FOREACH (const char, caveat, caveats)
        gf_html(out, "<p class=caveat>Note: %s.</p>", caveat);
}

static char *write_verdict(const GfPage *page)
{
    guint errors = gf_audit_count(page->audit, GF_SEVERITY_ERROR);
    guint warnings = gf_audit_count(page->audit, GF_SEVERITY_WARNING);
    gint64 stranded = page->census->gpus.by_state[GF_GPU_STRANDED];
    GString *text = g_string_new(NULL);
    if (errors > 0)
        g_string_printf(text, "%u error%s to fix", errors, gf_plural(errors));
    else if (warnings > 0)
        g_string_printf(text, "No error, but %u warning%s", warnings, gf_plural(warnings));
    else
        g_string_assign(text, page->audit->skipped->len > 0 ? "No fault in what could be checked"
                                                            : "No fault found");
    if (stranded > 0)
        g_string_append_printf(text, ", and %" PRId64 " of %" PRId64 " GPUs stranded", stranded,
                               page->census->gpus.total);
    return g_string_free(text, FALSE);
}

static void put_tile(GString *out, gint64 count, const char *label, const char *plural)
{
    gf_html(out, "<div><b>%" PRId64 "</b>%s%s</div>", count, label, plural);
}

static void put_header(GString *out, const GfPage *page, const char *verdict)
{
    const GfAudit *audit = page->audit;
    const char *mood = audit->skipped->len > 0 ? "note" : "clean";
    for (GfSeverity severity = GF_SEVERITY_WARNING; severity <= GF_SEVERITY_ERROR; severity++)
        if (gf_audit_count(audit, severity) > 0)
            mood = gf_severity_names[severity];
    g_autofree char *made = gf_moment_format(page->made, "%F %R %Z");
    gf_html(out, "<header class=%s><h1>%s</h1>", mood, verdict);
    gf_html(out,
            "<p class=faint>%" PRId64 " node%s, %" PRId64
            " with GPUs. Written by gpufence " GF_VERSION " on %s.</p></header><div class=tiles>",
            audit->nodes, gf_plural(audit->nodes), audit->gpu_nodes, made);
    for (int severity = GF_SEVERITY_ERROR; severity >= GF_SEVERITY_WARNING; severity--) {
        guint count = gf_audit_count(audit, (GfSeverity)severity);
        put_tile(out, count, gf_severity_names[severity], gf_plural(count));
    }
    for (GfGpuState state = 0; page->census->has_nodes && state < GF_GPU_STATE_COUNT; state++) {
        gint64 count = page->census->gpus.by_state[state];
        if (state != GF_GPU_UNKNOWN || count > 0)
            put_tile(out, count, count == 1 ? "GPU " : "GPUs ", gf_gpu_state_words[state]);
    }
    g_string_append(out, "</div>\n");
}

static void put_gpus(GString *out, const GfPage *page)
{
    g_string_append(out, "<section id=gpus><h2>GPUs</h2>");
    if (page->census->has_nodes) {
        g_autofree char *verdict = gf_census_verdict(page->census);
        g_autoptr(GPtrArray) grids = gf_census_grids(page->census, FALSE, MAX_ROWS);
        g_autoptr(GPtrArray) sentences = gf_shares_describe(page->census->shares);
        g_autofree char *shares = gf_strings_join(sentences, " ");
        gf_html(out, "<p>%s A stranded GPU is idle, and no other job can get it. %s</p>", verdict,
                shares);
        gf_page_map(out, page->census, page->audit);
        put_grids(out, grids, MAX_OPEN_ROWS);
    }
    put_caveats(out, page->census->caveats);
    g_string_append(out, "</section>\n");
}

static void put_gpu_hours(GString *out, const GfGpuHours *hours)
{
    g_autoptr(GPtrArray) verdict = gf_gpu_hours_verdict(hours);
    g_autoptr(GPtrArray) grids = gf_gpu_hours_grids(hours, MAX_ROWS);
    g_autoptr(GPtrArray) caveats = gf_gpu_hours_caveats(hours);
    g_string_append(out, "<section id=usage><h2>GPU-hours</h2><p>");
    GF_FOREACH (const char, sentence, verdict)
        gf_html(out, "%s ", sentence);
    g_string_append(out, "</p><p class=faint>A GPU-hour is one GPU for one hour. An idle GPU "
                         "belongs to a job that does not keep it busy: an hour at 30% load counts "
                         "as 0.3 used and 0.7 idle.</p>");
    gf_page_gpu_hours(out, hours);
    put_caveats(out, caveats);
    put_grids(out, grids, 0);
    g_string_append(out, "</section>\n");
}

static void put_advice(GString *out, const GfAdvice *advice)
{
    g_autofree char *stake = gf_advice_stake(advice);
    gf_html(out, "<div id=advice class=\"finding %s\"><h3>Recommendation: %s</h3>",
            advice->action == GF_ACTION_NOTHING ? "note" : "warning", advice->headline);
    gf_html(out, "<p>%s %s</p><p>Risk: %s</p>", advice->reason, stake ? stake : "", advice->risk);
    if (advice->commands->len > 0)
        g_string_append(out, "<p>" GF_ADVICE_WHERE);
    GF_FOREACH (const char, command, advice->commands)
        gf_html(out, "<br><code>%s</code>", command);
    g_string_append(out, "</div>\n");
}

static void put_history(GString *out, const GfPage *page)
{
    g_string_append(out, "<section id=history><h2>Stranded time</h2><p>");
    if (page->losses) {
        g_autoptr(GPtrArray) verdict = gf_losses_verdict(page->losses);
        g_autoptr(GPtrArray) grids = gf_losses_grids(page->losses);
        g_autoptr(GPtrArray) caveats = gf_losses_caveats(page->losses);
        GF_FOREACH (const char, sentence, verdict)
            gf_html(out, "%s ", sentence);
        g_string_append(out, "</p>");
        put_caveats(out, caveats);
        put_advice(out, page->losses->advice);
        gf_page_chart(out, page->losses);
        put_grids(out, grids, MAX_OPEN_ROWS);
    } else {
        gf_html(out, "It could not be counted: %s.</p>", page->history_failure);
    }
    g_string_append(out, "</section>\n");
}

void gf_page_write(GString *out, const GfPage *page)
{
    g_autofree char *verdict = write_verdict(page);
    g_string_append(out, "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
                         "<meta http-equiv=Content-Security-Policy "
                         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n");
    gf_html(out, "<title>gpufence: %s</title><style>", verdict);
    for (const char *const *rule = gf_page_style; *rule; rule++)
        g_string_append_printf(out, "\n%s", *rule);
    g_string_append(out, "\n</style></head><body><main>\n");
    put_header(out, page, verdict);
    gf_page_findings(out, page->audit);
    put_gpus(out, page);
    if (page->hours)
        put_gpu_hours(out, page->hours);
    if (page->losses || page->history_failure)
        put_history(out, page);
    g_string_append(out, "</main></body></html>\n");
}
