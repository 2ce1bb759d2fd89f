#include "report/report.h"

#include "base/text.h"

#include <string.h>

#define MAX_EVIDENCE 12
#define MAX_STEPS 6
#define MIN_LABEL_WIDTH 13
#define MAX_LABEL_WIDTH 32
#define LINE_WIDTH 100

#define BOLD "1"
#define FAINT "2"

static const char *const severity_colours[] = {"1;36", "1;33", "1;31"};

typedef struct {
    GString *out;
    gboolean colour;
    int label_width;
} Page;

/* Everything reaches the page through here, so nothing reaches the terminal as a control code. */
static void put(const Page *page, const char *style, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    if (page->colour && style && *text)
        g_string_append_printf(page->out, "\033[%sm%s\033[0m", style, printable);
    else
        g_string_append(page->out, printable);
}

static void put_row(const Page *page, const char *label, const char *style, const char *text)
{
    g_autofree char *padded = g_strdup_printf("  %-*s  ", page->label_width, label);
    put(page, *label ? FAINT : NULL, *text ? padded : g_strchomp(padded));
    put(page, style, text);
    g_string_append_c(page->out, '\n');
}

static void put_place(const Page *page, const GfEvidence *evidence, const char *style)
{
    g_auto(GfExcerpt) excerpt;
    gf_excerpt_init(&excerpt, evidence->span);
    g_autofree char *location = gf_span_location(evidence->span);
    put_row(page, location, NULL, excerpt.text);
    if (excerpt.width == 0 && !*evidence->text)
        return;

    int overhang = MAX((int)strlen(location) - page->label_width, 0);
    g_autofree char *carets = g_strnfill(MAX(excerpt.width, 1), '^');
    g_autofree char *mark =
        g_strdup_printf("%*s%s %s", (int)excerpt.column + overhang, "", carets, evidence->text);
    put_row(page, "", style, g_strchomp(mark));
}

static void put_rest(const Page *page, guint count, guint shown)
{
    if (count <= shown)
        return;
    g_autofree char *rest = g_strdup_printf("and %u more; --json has them all", count - shown);
    put_row(page, "", FAINT, rest);
}

static void put_evidence(Page *page, const GfFinding *finding)
{
    guint shown = MIN(finding->evidence->len, MAX_EVIDENCE);
    page->label_width = MIN_LABEL_WIDTH;
    for (guint i = 0; i < shown; i++) {
        const GfEvidence *evidence = finding->evidence->pdata[i];
        g_autofree char *location = evidence->label ? NULL : gf_span_location(evidence->span);
        if (location)
            page->label_width = CLAMP((int)strlen(location), page->label_width, MAX_LABEL_WIDTH);
    }

    const char *previous = NULL;
    for (guint i = 0; i < shown; i++) {
        const GfEvidence *evidence = finding->evidence->pdata[i];
        if (!evidence->label)
            put_place(page, evidence, severity_colours[finding->severity]);
        else
            put_row(page, g_strcmp0(previous, evidence->label) ? evidence->label : "", NULL,
                    evidence->text);
        previous = evidence->label;
    }
    put_rest(page, finding->evidence->len, shown);
}

static void put_finding(Page *page, const GfFinding *finding)
{
    g_autofree char *tag =
        g_strdup_printf("%s[%s]", gf_severity_names[finding->severity], finding->rule);
    g_autofree char *message = gf_finding_message(finding);
    put(page, severity_colours[finding->severity], tag);
    put(page, NULL, ": ");
    put(page, BOLD, message);
    g_string_append_c(page->out, '\n');
    put_evidence(page, finding);

    g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
    for (guint i = 0; i < MIN(steps->len, MAX_STEPS); i++)
        put_row(page, i == 0 ? "fix" : "", NULL, steps->pdata[i]);
    put_rest(page, steps->len, MAX_STEPS);
    if (finding->edits->len > 0) {
        g_autofree char *command = finding->severity == GF_SEVERITY_ERROR
                                       ? g_strdup("gpufence check --diff")
                                       : g_strconcat("gpufence check --diff --fail-on ",
                                                     gf_severity_names[finding->severity], NULL);
        put_row(page, "patch", NULL, command);
    }
    g_string_append_c(page->out, '\n');
}

static void put_skipped(const Page *page, const GfAudit *audit)
{
    g_autoptr(GHashTable) rules_by_reason = gf_multimap_new();
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        if (gf_multimap_add(rules_by_reason, skip->reason, skip->rule))
            g_ptr_array_add(reasons, skip->reason);
    GF_FOREACH (const char, reason, reasons) {
        put(page, BOLD, "skipped");
        put(page, NULL, ": ");
        put(page, NULL, reason);
        g_string_append_c(page->out, '\n');
        g_autofree char *rules =
            gf_strings_join(g_hash_table_lookup(rules_by_reason, reason), ", ");
        gf_text_append_wrapped(page->out, rules, "  ", LINE_WIDTH);
    }
    if (reasons->len > 0)
        g_string_append_c(page->out, '\n');
}

static void put_summary(const Page *page, const GfAudit *audit)
{
    g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        g_hash_table_add(skipped, (gpointer)skip->rule);

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line,
                    "%" PRId64 " node%s, %" PRId64 " with GPUs, %" PRId64 " GPU%s:", audit->nodes,
                    gf_plural(audit->nodes), audit->gpu_nodes, audit->gpus, gf_plural(audit->gpus));
    for (int severity = GF_SEVERITY_ERROR; severity >= GF_SEVERITY_NOTE; severity--) {
        guint count = gf_audit_count(audit, (GfSeverity)severity);
        g_string_append_printf(line, " %u %s%s%s", count, gf_severity_names[severity],
                               gf_plural(count), severity == GF_SEVERITY_NOTE ? "" : ",");
    }
    guint count = g_hash_table_size(skipped);
    if (count > 0)
        g_string_append_printf(line, "; %u rule%s not fully checked", count, gf_plural(count));
    if (audit->absences)
        g_string_append_printf(line, "; %u node%s looked at, %u unchecked", audit->answered,
                               gf_plural(audit->answered), audit->absences->len);
    if (audit->silenced > 0)
        g_string_append_printf(line, "; %u silenced", audit->silenced);
    put(page, BOLD, line->str);
    g_string_append_c(page->out, '\n');
}

void gf_report_text(GString *out, const GfAudit *audit, gboolean colour)
{
    Page page = {out, colour, MIN_LABEL_WIDTH};
    GF_FOREACH (const GfFinding, finding, audit->findings)
        put_finding(&page, finding);
    put_skipped(&page, audit);
    put_summary(&page, audit);
}
