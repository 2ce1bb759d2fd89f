#include "model/finding.h"

#include "base/numbers.h"
#include "model/hostlist.h"

#include <string.h>

#define MAX_DOOMED_NAMED 50
#define DYNAMIC_STEP                                                                               \
    "a dynamic node's line is its slurmd --conf; the controller takes a new one only after "       \
    "`scontrol delete nodename=NAME`"

const char *const gf_severity_names[] = {"note", "warning", "error", NULL};

static void evidence_free(gpointer data)
{
    GfEvidence *evidence = data;
    g_free(evidence->text);
    g_free(evidence);
}

GfFinding *gf_finding_new(const char *rule, GfSeverity severity, const char *message)
{
    GfFinding *finding = g_new0(GfFinding, 1);
    finding->rule = rule;
    finding->severity = severity;
    finding->message = g_strdup(message);
    finding->nodes = gf_strings_new();
    finding->jobs = gf_numbers_new();
    finding->evidence = g_ptr_array_new_with_free_func(evidence_free);
    finding->steps = gf_strings_new();
    finding->edits = gf_edits_new();
    finding->doomed_jobs = gf_numbers_new();
    finding->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return finding;
}

void gf_finding_free(GfFinding *finding)
{
    if (!finding)
        return;
    g_free(finding->message);
    g_ptr_array_unref(finding->nodes);
    g_array_unref(finding->jobs);
    g_ptr_array_unref(finding->evidence);
    g_ptr_array_unref(finding->steps);
    g_ptr_array_unref(finding->edits);
    g_array_unref(finding->doomed_jobs);
    g_hash_table_unref(finding->seen);
    g_free(finding);
}

static gboolean is_new(GfFinding *finding, const char *kind, GfSpan span, const char *text)
{
    return g_hash_table_add(finding->seen, g_strdup_printf("%s %s:%u %s", kind,
                                                           span.source ? span.source->path : "",
                                                           span.start, text));
}

/* The first pair of the span's line, which says whose it is; then the span, and the remark. */
static char *describe_line(GfSpan span, const char *remark)
{
    GfSpan first = gf_source_line(span.source, gf_source_line_at(span.source, span.start));
    first.end = first.start + (guint)strcspn(span.source->text + first.start, " \n");
    while (span.start > first.start && span.source->text[span.start - 1] != ' ')
        span.start--;
    g_autofree char *owner = span.start > first.start ? gf_span_text(first) : NULL;
    g_autofree char *quoted = gf_span_text(span);
    return g_strconcat(owner ? owner : "", owner ? " " : "", quoted, *remark ? ": " : "", remark,
                       NULL);
}

static G_GNUC_PRINTF(4, 0) void add_evidence(GfFinding *finding, GfSpan span, const char *label,
                                             const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    if (span.source && span.source->label) {
        gf_replace(&text, describe_line(span, text));
        label = span.source->label;
        span = (GfSpan){0};
    }
    if (!is_new(finding, label ? label : "place", span, text))
        return;
    GfEvidence *evidence = g_new(GfEvidence, 1);
    *evidence = (GfEvidence){span, label, g_steal_pointer(&text)};
    g_ptr_array_add(finding->evidence, evidence);
}

void gf_finding_quote(GfFinding *finding, GfSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_evidence(finding, span, NULL, format, arguments);
    va_end(arguments);
}

void gf_finding_fact(GfFinding *finding, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_evidence(finding, (GfSpan){0}, label, format, arguments);
    va_end(arguments);
}

void gf_finding_step(GfFinding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *step = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_new(finding, "step", (GfSpan){0}, step))
        g_ptr_array_add(finding->steps, g_steal_pointer(&step));
}

void gf_finding_edit(GfFinding *finding, GfSpan span, const char *text)
{
    if (!span.source->label && is_new(finding, "edit", span, text))
        gf_edits_add(finding->edits, span, text);
}

void gf_finding_drop(GfFinding *finding, GfSpan span)
{
    g_autoptr(GPtrArray) edits = gf_edits_new();
    gf_edits_drop(edits, span);
    gf_finding_edit(finding, ((const GfEdit *)edits->pdata[0])->span, "");
}

void gf_finding_add_line(GfFinding *finding, GfSpan span, const char *line)
{
    guint last = span.end > span.start ? span.end - 1 : span.end;
    guint end = gf_source_line(span.source, gf_source_line_at(span.source, last)).end;
    g_autofree char *text = g_strconcat(line, gf_source_newline(span.source), NULL);
    gf_finding_edit(finding, (GfSpan){span.source, end, end}, text);
}

char *gf_finding_message(const GfFinding *finding)
{
    g_autofree char *nodes = gf_hostlist_fold_sorted(finding->nodes);
    GString *message = g_string_new(finding->message);
    g_string_replace(message, GF_NODES, *nodes ? nodes : "the dynamic nodes", 1);
    return g_string_free(message, FALSE);
}

static char *drain_step(const GfFinding *finding)
{
    g_autofree char *nodes = gf_hostlist_fold_sorted(finding->nodes);
    g_autofree char *jobs = gf_numbers_summarize(finding->doomed_jobs, MAX_DOOMED_NAMED);
    return g_strdup_printf("drain %s first: a changed GPU count kills running GPU jobs%s%s%s",
                           nodes, *jobs ? " (" : "", jobs, *jobs ? ")" : "");
}

GPtrArray *gf_finding_steps(const GfFinding *finding)
{
    GPtrArray *steps = gf_strings_new();
    if (finding->needs_drain)
        g_ptr_array_add(steps, drain_step(finding));
    GF_FOREACH (const char, step, finding->steps)
        g_ptr_array_add(steps, g_strdup(step));
    if (finding->is_dynamic)
        g_ptr_array_add(steps, g_strdup(DYNAMIC_STEP));
    if (finding->needs_resume) {
        g_autofree char *nodes = gf_hostlist_fold_sorted(finding->nodes);
        g_ptr_array_add(
            steps, g_strdup_printf("then resume: scontrol update nodename=%s state=resume", nodes));
    }
    return steps;
}

static void skip_free(gpointer data)
{
    GfSkip *skip = data;
    g_free(skip->reason);
    g_free(skip);
}

GfAudit *gf_audit_new(void)
{
    GfAudit *audit = g_new0(GfAudit, 1);
    audit->findings = g_ptr_array_new_with_free_func((GDestroyNotify)gf_finding_free);
    audit->skipped = g_ptr_array_new_with_free_func(skip_free);
    return audit;
}

void gf_audit_free(GfAudit *audit)
{
    if (!audit)
        return;
    g_ptr_array_unref(audit->findings);
    g_ptr_array_unref(audit->skipped);
    g_free(audit);
}

guint gf_audit_count(const GfAudit *audit, GfSeverity severity)
{
    guint count = 0;
    GF_FOREACH (const GfFinding, finding, audit->findings)
        count += finding->severity == severity;
    return count;
}
