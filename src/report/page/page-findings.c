#include "report/page/page.h"

#include "base/text.h"
#include "report/report.h"

#define MAX_FINDINGS 300
#define MAX_OPEN 5
#define MAX_IN_SIGHT 12
#define MAX_LINES 8
#define MAX_MESSAGE 300

static void put_place(GString *out, const GfEvidence *evidence)
{
    g_auto(GfExcerpt) excerpt;
    gf_excerpt_init(&excerpt, evidence->span);
    g_autofree char *location = gf_span_location(evidence->span);
    g_autofree char *before = g_utf8_substring(excerpt.text, 0, excerpt.column);
    g_autofree char *marked =
        g_utf8_substring(excerpt.text, excerpt.column, excerpt.column + excerpt.width);
    gf_html(out, "<dt>%s<dd><code>%s<mark>%s</mark>%s</code> %s", location, before, marked,
            g_utf8_offset_to_pointer(excerpt.text, excerpt.column + excerpt.width), evidence->text);
}

static void put_rest(GString *out, guint count)
{
    if (count > MAX_LINES)
        gf_html(out, "<dd class=faint>and %u more", count - MAX_LINES);
}

static void put_finding(GString *out, const GfFinding *finding, gboolean is_open)
{
    g_autofree char *message = gf_finding_message(finding);
    const char *severity = gf_severity_names[finding->severity];
    g_autofree char *whole = gf_text_printable(message);
    gboolean is_long = g_utf8_strlen(whole, -1) > MAX_MESSAGE;
    /* What makes it long is the host list, in the middle. */
    g_autofree char *start = g_utf8_substring(whole, 0, is_long ? MAX_MESSAGE / 3 : -1);
    const char *end =
        is_long ? g_utf8_offset_to_pointer(whole, g_utf8_strlen(whole, -1) - MAX_MESSAGE / 3) : "";
    gf_html(out,
            "<details class=\"finding %s\"%s><summary><span class=tag>%s</span> %s%s%s "
            "<code class=faint>%s</code></summary><dl>",
            severity, is_open ? " open" : "", severity, start, is_long ? " … " : "", end,
            finding->rule);
    if (is_long)
        gf_html(out, "<dt>in full<dd>%s", whole);

    const char *previous = NULL;
    for (guint i = 0; i < MIN(finding->evidence->len, MAX_LINES); i++) {
        const GfEvidence *evidence = finding->evidence->pdata[i];
        if (evidence->label && g_strcmp0(previous, evidence->label) != 0)
            gf_html(out, "<dt>%s", evidence->label);
        if (evidence->label)
            gf_html(out, "<dd>%s", evidence->text);
        else
            put_place(out, evidence);
        previous = evidence->label;
    }
    put_rest(out, finding->evidence->len);
    g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
    for (guint i = 0; i < MIN(steps->len, MAX_LINES); i++)
        gf_html(out, i == 0 ? "<dt class=fix>fix<dd class=fix>%s" : "<dd class=fix>%s",
                (const char *)steps->pdata[i]);
    put_rest(out, steps->len);
    g_string_append(out, "</dl></details>\n");
}

static void put_skipped(GString *out, const GfAudit *audit)
{
    if (audit->skipped->len == 0)
        return;
    gf_html(out, "<details id=skipped><summary>What could not be checked (%u)</summary><dl>",
            audit->skipped->len);
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        gf_html(out, "<dt>%s<dd>%s", skip->rule, skip->reason);
    g_string_append(out, "</dl></details>\n");
}

void gf_page_findings(GString *out, const GfAudit *audit)
{
    guint count = audit->findings->len;
    g_string_append(out, "<section id=findings><h2>Findings</h2>");
    if (count == 0)
        g_string_append(out, "<p>There are none.</p>");
    for (guint i = 0; i < MIN(count, MAX_FINDINGS); i++) {
        const GfFinding *finding = audit->findings->pdata[i];
        if (i == MAX_IN_SIGHT)
            gf_html(out, "<details><summary>%u more</summary>", count - i);
        put_finding(out, finding, i < MAX_OPEN && finding->severity > GF_SEVERITY_NOTE);
    }
    if (count > MAX_FINDINGS)
        gf_html(out, "<p class=faint>and %u more, which gpufence check lists</p>",
                count - MAX_FINDINGS);
    if (count > MAX_IN_SIGHT)
        g_string_append(out, "</details>");
    put_skipped(out, audit);
    if (audit->silenced > 0)
        gf_html(out, "<p class=faint>%u silenced in gpufence.conf</p>", audit->silenced);
    g_string_append(out, "</section>\n");
}
