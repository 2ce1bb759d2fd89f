#include "report/why.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"
#include "model/hostlist.h"
#include "report/report.h"

#include <string.h>

#define SAFE_IN_SHELL G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=:,.+@/"

static gboolean is_pending(const GfQueuedJob *job)
{
    return g_str_equal(job->state, "PENDING");
}

static void write_paragraph(GString *out, const char *text, guint width)
{
    g_autofree char *printable = gf_text_printable(text);
    gf_text_append_wrapped(out, printable, "", width ? width : G_MAXUINT);
}

static void write_slurms_view(GString *out, const GfQueuedJob *job, guint width, gint64 now)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *start = gf_moment_brief(job->start, now);
    g_string_printf(text, "Slurm's reason: %s.", job->detail ? job->detail : job->reason);
    if (job->start > now && job->nodes)
        g_string_append_printf(text, " It plans the start for %s on %s.", start, job->nodes);
    write_paragraph(out, text->str, width);
}

static void write_alternative(GString *out, const GfExplanation *explanation, guint width)
{
    const GfAlternative *alternative = explanation->alternatives->pdata[0];
    g_autofree char *changes = gf_strings_join(alternative->changes, ", ");
    g_autofree char *text = g_strdup_printf(
        "With %s, it %s fit now on %s. Cancel it, and submit it again with:", changes,
        explanation->is_confirmed ? "would" : "may", alternative->nodes);
    write_paragraph(out, text, width);
    /* One line, for pasting. */
    g_string_append(out, "  sbatch");
    GF_FOREACH (const char, option, alternative->options) {
        g_autofree char *printable = gf_text_printable(option);
        g_autofree char *quoted = g_shell_quote(printable);
        g_string_append_printf(out, " %s",
                               printable[strspn(printable, SAFE_IN_SHELL)] ? quoted : printable);
    }
    g_string_append_c(out, '\n');
}

void gf_why_text(GString *out, const GfExplanation *explanation, guint width, gint64 now)
{
    const GfQueuedJob *job = explanation->job;
    write_paragraph(out, explanation->reason, width);
    if (is_pending(job) && job->reason)
        write_slurms_view(out, job, width, now);
    if (explanation->alternatives->len > 0)
        write_alternative(g_string_append_c(out, '\n'), explanation, width);
    else if (explanation->seeks_alternative)
        write_paragraph(g_string_append_c(out, '\n'),
                        "No smaller request was found that could start now.", width);
    GF_FOREACH (const char, note, explanation->notes) {
        g_autofree char *line = g_strconcat("note: ", note, NULL);
        write_paragraph(g_string_append(out, note_index ? "" : "\n"), line, width);
    }
}

static json_t *shortage_to_json(const GfShortage *shortage)
{
    json_t *jobs = json_array();
    GF_FOREACH (const GfJob, job, shortage->jobs)
        json_array_append_new(jobs, gf_json_number(job->id));
    g_autofree char *nodes = gf_hostlist_fold_sorted(shortage->nodes);
    return json_pack("{s:o, s:o, s:I, s:I, s:o}", "resource", gf_json_text(shortage->resource),
                     "nodes", gf_json_text(nodes), "needed", (json_int_t)shortage->needed, "free",
                     (json_int_t)shortage->most_free, "jobs", jobs);
}

static json_t *alternative_to_json(const GfExplanation *explanation)
{
    if (explanation->alternatives->len == 0)
        return json_null();
    const GfAlternative *alternative = explanation->alternatives->pdata[0];
    return json_pack("{s:o, s:o, s:o, s:b}", "options", gf_json_texts(alternative->options),
                     "changes", gf_json_texts(alternative->changes), "nodes",
                     gf_json_text(alternative->nodes), "confirmed", explanation->is_confirmed);
}

json_t *gf_why_json(const GfExplanation *explanation)
{
    const GfQueuedJob *job = explanation->job;
    json_t *blocking = json_array(), *shortages = json_array();
    for (guint i = 0; i < explanation->blocking_jobs->len; i++)
        json_array_append_new(blocking, json_integer(gf_numbers_at(explanation->blocking_jobs, i)));
    GF_FOREACH (const GfShortage, shortage, explanation->shortages)
        json_array_append_new(shortages, shortage_to_json(shortage));
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "schema", GF_JSON_SCHEMA,
                     "job", gf_json_number(job->id), "state", gf_json_text(job->state), "reason",
                     gf_json_text(explanation->reason), "blocking_jobs", blocking, "slurm_reason",
                     gf_json_text(is_pending(job) ? job->reason : NULL), "planned_start",
                     gf_json_number(is_pending(job) && job->nodes ? job->start : GF_UNKNOWN),
                     "shortages", shortages, "fits_now", alternative_to_json(explanation), "notes",
                     gf_json_texts(explanation->notes));
}
