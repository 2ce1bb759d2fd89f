#include "report/log-summary.h"

#include "base/base.h"
#include "base/moment.h"
#include "base/numbers.h"
#include "model/hostlist.h"
#include "report/table.h"

#define MAX_JOBS_NAMED 3

/* The events that have one user, program, outcome and reason. */
typedef struct {
    const GfEvent *first;
    gint64 count, last;
    GPtrArray *gpus;
    GArray *jobs;
} Row;

static void row_free(gpointer data)
{
    Row *row = data;
    g_ptr_array_unref(row->gpus);
    g_array_unref(row->jobs);
    g_free(row);
}

static gboolean belongs(gconstpointer row, gconstpointer data)
{
    const GfEvent *first = ((const Row *)row)->first, *event = data;
    return first->uid == event->uid && first->outcome == event->outcome &&
           g_strcmp0(first->command, event->command) == 0 &&
           g_strcmp0(first->text, event->text) == 0;
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const GfEvent *one = (*(const Row *const *)a)->first, *other = (*(const Row *const *)b)->first;
    int order = g_strcmp0(one->user, other->user);
    return order ? order : g_strcmp0(one->command, other->command);
}

static GPtrArray *make_rows(const GPtrArray *events)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
    GF_FOREACH (const GfEvent, event, events) {
        guint at = rows->len;
        if (event->outcome == GF_OUTCOME_NOTICE)
            continue;
        if (!g_ptr_array_find_with_equal_func(rows, event, belongs, &at)) {
            Row row = {event, .gpus = gf_strings_new(), .jobs = gf_numbers_new()};
            g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
        }
        Row *row = rows->pdata[at];
        row->count += event->count;
        row->last = MAX(row->last, event->last);
        if (event->gpu)
            gf_strings_add_once(row->gpus, event->gpu);
        if (event->job != GF_UNKNOWN)
            gf_numbers_add(row->jobs, event->job);
    }
    GF_FOREACH (Row, row, rows)
        gf_numbers_sort(row->jobs);
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

void gf_log_summary_text(GString *out, const GPtrArray *events)
{
    g_autoptr(GPtrArray) rows = make_rows(events);
    g_autoptr(GfTable) table = gf_table_new((const char *[]){"USER", "PROGRAM", "OUTCOME", " TIMES",
                                                             "GPUS", "JOBS", "LAST", "WHY", NULL},
                                            FALSE);
    GF_FOREACH (const Row, row, rows) {
        const GfEvent *first = row->first;
        g_autofree char *count = gf_table_number(row->count);
        g_autofree char *gpus = row->gpus->len > 0 ? gf_hostlist_fold_sorted(row->gpus) : NULL;
        g_autofree char *jobs =
            row->jobs->len > 0 ? gf_numbers_summarize(row->jobs, MAX_JOBS_NAMED) : NULL;
        g_autofree char *last = gf_moment_format(row->last, "%F %R");
        gf_table_add(table,
                     (const char *[]){first->user, first->command, gf_outcome_names[first->outcome],
                                      count, gpus, jobs, last, first->text},
                     FALSE);
    }
    gf_table_append(out, table);
    if (rows->len == 0)
        g_string_append(out, "The log names no user or program.\n");
}

json_t *gf_log_summary_json(const GPtrArray *events)
{
    g_autoptr(GPtrArray) rows = make_rows(events);
    json_t *array = json_array();
    GF_FOREACH (const Row, row, rows) {
        const GfEvent *first = row->first;
        json_t *gpus = json_array(), *jobs = json_array();
        GF_FOREACH (const char, gpu, row->gpus)
            json_array_append_new(gpus, gf_json_text(gpu));
        for (guint i = 0; i < row->jobs->len; i++)
            json_array_append_new(jobs, gf_json_number(gf_numbers_at(row->jobs, i)));
        json_array_append_new(
            array,
            json_pack("{s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:o}", "user",
                      gf_json_text(first->user), "uid", gf_json_number(first->uid), "command",
                      gf_json_text(first->command), "outcome", gf_outcome_names[first->outcome],
                      "count", gf_json_number(row->count), "gpus", gpus, "jobs", jobs, "last",
                      gf_json_number(row->last), "text", gf_json_text(first->text)));
    }
    return array;
}
