#include "report/gpu-hours.h"

#include "base/moment.h"
#include "base/text.h"
#include "report/losses.h"
#include "report/report.h"

#include <string.h>

#define MAX_ROWS 10
#define TIME_HEADINGS " GPU-hours given| Used| Idle| Not recorded| Stranded"
#define HEADINGS "|" TIME_HEADINGS "| Jobs| Median wait| 90% within"

static const struct {
    const char *word, *key, *title, *headings;
} groups[GF_HOURS_GROUP_COUNT] = {
    [GF_HOURS_BY_ACCOUNT] = {"account", "accounts", "By account", "Account" HEADINGS},
    [GF_HOURS_BY_USER] = {"user", "users", "By user", "User" HEADINGS},
    [GF_HOURS_BY_PARTITION] = {"partition", "partitions", "By partition", "Partition" HEADINGS},
    [GF_HOURS_BY_MODEL] = {"model", "models", "By GPU model", "Model" HEADINGS},
    [GF_HOURS_BY_WEEK] = {"week", "weeks", "By week", "Week of|" TIME_HEADINGS "| Capacity"},
    [GF_HOURS_BY_DAY] = {"day", "days", NULL, NULL},
};

/* The figures of a row in JSON and CSV. Those up to CAPACITY are hours, and the rest whole. */
enum {
    GIVEN,
    USED,
    IDLE,
    UNRECORDED,
    STRANDED,
    CAPACITY,
    JOBS,
    WAIT_MEDIAN,
    WAIT_P90,
    FIGURE_COUNT
};

static const char *const figure_keys[FIGURE_COUNT] = {
    "given_gpu_hours",    "used_gpu_hours",     "idle_gpu_hours", "unrecorded_gpu_hours",
    "stranded_gpu_hours", "capacity_gpu_hours", "jobs",           "wait_median_seconds",
    "wait_p90_seconds",
};

/* In GPU-seconds, jobs or seconds. Negative if it is not known, or the row has no such figure. */
static double find_figure(const GfHoursRow *row, int figure, gboolean is_period)
{
    gboolean is_unknown = gf_gpu_time_is_unknown(row->time);
    const double figures[FIGURE_COUNT] = {
        [GIVEN] = gf_gpu_time_given(row->time),
        [USED] = is_unknown ? GF_UNKNOWN : row->time.used,
        [IDLE] = is_unknown ? GF_UNKNOWN : MAX(row->time.idle, 0),
        [UNRECORDED] = row->time.unrecorded,
        [STRANDED] = MAX(row->stranded, 0),
        [CAPACITY] = row->capacity > 0 ? row->capacity : GF_UNKNOWN,
        [JOBS] = is_period ? GF_UNKNOWN : (double)row->jobs,
        [WAIT_MEDIAN] = (double)gf_hours_row_wait(row, 50),
        [WAIT_P90] = (double)gf_hours_row_wait(row, 90),
    };
    return figures[figure];
}

const char *gf_hours_row_label(const GfHoursRow *row)
{
    if (!row->name)
        return "(no job)";
    return *row->name ? row->name : "(unnamed)";
}

char *gf_wait_format(gint64 seconds)
{
    if (seconds == GF_UNKNOWN)
        return g_strdup("-");
    if (seconds < 120)
        return g_strdup_printf("%" PRId64 " s", seconds);
    if (seconds < 2L * GF_HOUR)
        return g_strdup_printf("%.0f min", (double)seconds / 60);
    return seconds < 2 * GF_DAY ? g_strdup_printf("%.1f h", (double)seconds / GF_HOUR)
                                : g_strdup_printf("%.1f days", (double)seconds / (double)GF_DAY);
}

static char *describe_use(GfGpuTime time)
{
    if (gf_gpu_time_is_unknown(time))
        return g_strdup("How many of them were used is not known, as Slurm did not record it.");
    double recorded = time.used + time.idle;
    g_autofree char *used = gf_hours_format(time.used), *idle = gf_hours_format(time.idle);
    g_autofree char *known = gf_hours_format(recorded);
    g_autofree char *subject = time.unrecorded > 0
                                   ? g_strdup_printf("the %s whose use is recorded", known)
                                   : g_strdup("those");
    return g_strdup_printf("Of %s, %s were used (%.0f%%) and %s sat idle.", subject, used,
                           100 * time.used / recorded, idle);
}

GPtrArray *gf_gpu_hours_verdict(const GfGpuHours *hours)
{
    const GfHoursRow *total = hours->total;
    double seconds = gf_gpu_time_given(total->time);
    g_autofree char *since = gf_moment_format(hours->losses->since, "%F %R");
    g_autofree char *until = gf_moment_format(hours->losses->until, "%F %R");
    g_autofree char *given = gf_hours_format(seconds), *all = gf_hours_format(total->capacity);
    g_autofree char *stranded = gf_hours_format(total->stranded);
    g_autofree char *median = gf_wait_format(gf_hours_row_wait(total, 50));
    g_autofree char *most = gf_wait_format(gf_hours_row_wait(total, 90));

    GPtrArray *lines = gf_strings_new();
    g_ptr_array_add(lines, g_strdup_printf("From %s to %s, Slurm gave %s of %s GPU-hours (%.0f%%) "
                                           "to %" PRId64 " job%s.",
                                           since, until, given, all,
                                           100 * seconds / MAX(total->capacity, 1), total->jobs,
                                           gf_plural(total->jobs)));
    if (seconds > 0)
        g_ptr_array_add(lines, describe_use(total->time));
    if (total->waits->len > 0)
        g_ptr_array_add(
            lines,
            g_strdup_printf("The median wait was %s, and 90%% of the jobs waited at most %s.",
                            median, most));
    g_ptr_array_add(lines, g_strdup_printf("%s GPU-hours were stranded: other jobs had taken the "
                                           "node's CPUs, its memory or all of it.",
                                           stranded));
    return lines;
}

static void put_row(GfGrid *grid, const GfHoursRow *row, gboolean is_period)
{
    gf_grid_put(grid, "%s", gf_hours_row_label(row));
    for (int figure = GIVEN; figure <= (is_period ? CAPACITY : STRANDED); figure++) {
        double seconds = find_figure(row, figure, is_period);
        g_ptr_array_add(grid->cells, seconds < 0 ? g_strdup("-") : gf_hours_format(seconds));
    }
    if (is_period)
        return;
    gf_grid_put_number(grid, row->jobs);
    g_ptr_array_add(grid->cells, gf_wait_format(gf_hours_row_wait(row, 50)));
    g_ptr_array_add(grid->cells, gf_wait_format(gf_hours_row_wait(row, 90)));
}

GPtrArray *gf_gpu_hours_grids(const GfGpuHours *hours, guint limit)
{
    GPtrArray *grids = gf_grids_new();
    for (GfHoursGroup group = 0; group <= GF_HOURS_BY_WEEK; group++) {
        GfGrid *grid = gf_grids_add(grids, groups[group].title, groups[group].headings);
        GF_FOREACH (const GfHoursRow, row, hours->rows[group]) {
            if (group == GF_HOURS_BY_WEEK || row_index < limit)
                put_row(grid, row, group == GF_HOURS_BY_WEEK);
            else
                grid->omitted++;
        }
    }
    return grids;
}

GPtrArray *gf_gpu_hours_caveats(const GfGpuHours *hours)
{
    GPtrArray *caveats = gf_losses_caveats(hours->losses);
    GF_FOREACH (const char, caveat, hours->caveats)
        g_ptr_array_add(caveats, g_strdup(caveat));
    return caveats;
}

void gf_gpu_hours_text(GString *out, const GfGpuHours *hours, gboolean all, gboolean colour)
{
    g_autoptr(GPtrArray) verdict = gf_gpu_hours_verdict(hours);
    g_autoptr(GPtrArray) grids = gf_gpu_hours_grids(hours, all ? G_MAXUINT : MAX_ROWS);
    g_autoptr(GPtrArray) caveats = gf_gpu_hours_caveats(hours);
    GF_FOREACH (const char, line, verdict)
        g_string_append_printf(out, "%s\n", line);
    gf_grids_text(out, grids, colour);
    gf_caveats_text(out, caveats);
}

/* Adds to `object`, and returns it. */
static json_t *with_figures(json_t *object, const GfHoursRow *row, gboolean is_period)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        double value = find_figure(row, figure, is_period);
        json_object_set_new(object, figure_keys[figure],
                            figure <= CAPACITY && value >= 0 ? gf_hours_json(value)
                                                             : gf_json_number((gint64)value));
    }
    return object;
}

json_t *gf_gpu_hours_json(const GfGpuHours *hours)
{
    g_autofree char *since = gf_moment_format(hours->losses->since, "%FT%T%:z");
    g_autofree char *until = gf_moment_format(hours->losses->until, "%FT%T%:z");
    g_autoptr(GPtrArray) caveats = gf_gpu_hours_caveats(hours);
    json_t *json = with_figures(
        json_pack("{s:i, s:s, s:s}", "schema", GF_JSON_SCHEMA, "since", since, "until", until),
        hours->total, FALSE);
    for (GfHoursGroup group = 0; group < GF_HOURS_GROUP_COUNT; group++) {
        json_t *rows = json_array();
        GF_FOREACH (const GfHoursRow, row, hours->rows[group])
            json_array_append_new(rows,
                                  with_figures(json_pack("{s:o}", "name", gf_json_text(row->name)),
                                               row, group >= GF_HOURS_BY_WEEK));
        json_object_set_new(json, groups[group].key, rows);
    }
    json_object_set_new(json, "notes", gf_json_texts(caveats));
    return json;
}

/*
 * A spreadsheet runs a cell that starts with one of =+-@. Where its separator is a semicolon, a
 * cell also starts after each of those, whatever the quotes.
 */
static void put_csv_name(GString *out, const char *name)
{
    g_autofree char *printable = gf_text_printable(name);
    gboolean is_at_start = TRUE;
    g_string_append_c(out, '"');
    for (const char *at = printable; *at; at++) {
        if (is_at_start && strchr("=+-@", *at))
            g_string_append_c(out, '\'');
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
        is_at_start = *at == ';' || (is_at_start && strchr(" \"", *at));
    }
    g_string_append_c(out, '"');
}

static void put_csv_row(GString *out, const char *by, const char *name, const GfHoursRow *row,
                        gboolean is_period)
{
    g_string_append_printf(out, "%s,", by);
    put_csv_name(out, name);
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        double value = find_figure(row, figure, is_period);
        g_string_append_c(out, ',');
        if (value >= 0)
            g_string_append_printf(out, "%.*f", figure <= CAPACITY ? 4 : 0,
                                   figure <= CAPACITY ? value / GF_HOUR : value);
    }
    g_string_append_c(out, '\n');
}

void gf_gpu_hours_csv(GString *out, const GfGpuHours *hours)
{
    g_string_append(out, "by,name");
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        g_string_append_printf(out, ",%s", figure_keys[figure]);
    g_string_append_c(out, '\n');
    put_csv_row(out, "total", "", hours->total, FALSE);
    for (GfHoursGroup group = 0; group < GF_HOURS_GROUP_COUNT; group++)
        GF_FOREACH (const GfHoursRow, row, hours->rows[group])
            put_csv_row(out, groups[group].word, gf_hours_row_label(row), row,
                        group >= GF_HOURS_BY_WEEK);
}
