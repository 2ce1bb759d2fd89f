/* The headline figures and charts of GPU-hours, for a reader who knows nothing of Slurm. */
#include "report/page/page.h"

#include "report/gpu-hours.h"
#include "report/losses.h"

#define MAX_BARS 8

static void put_tile(GString *out, char *figure, const char *label)
{
    gf_html(out, "<div><b>%s</b>%s</div>", figure, label);
    g_free(figure);
}

static char *write_percent(double part, double whole)
{
    return whole > 0 ? g_strdup_printf("%.0f%%", 100 * part / whole) : g_strdup("unknown");
}

static void put_tiles(GString *out, const GfHoursRow *total)
{
    GfGpuTime time = total->time;
    g_string_append(out, "<div class=tiles>");
    put_tile(out, write_percent(gf_gpu_time_given(time), total->capacity),
             "of GPU time was given to jobs");
    put_tile(out, write_percent(time.used, time.used + time.idle),
             "of that was used, where recorded");
    put_tile(out, write_percent(total->stranded, total->capacity), "of GPU time was stranded");
    put_tile(out, gf_wait_format(gf_hours_row_wait(total, 50)), "was the median wait");
    g_string_append(out, "</div>\n");
}

/* Opens the element of a row's bar. */
static void open_bar(GString *out, const GfHoursRow *row)
{
    g_autofree char *given = gf_hours_format(gf_gpu_time_given(row->time));
    g_autofree char *used = gf_hours_format(row->time.used),
                    *idle = gf_hours_format(row->time.idle);
    gf_html(out, "<div role=img title=\"%s: %s GPU-hours given", gf_hours_row_label(row), given);
    if (!gf_gpu_time_is_unknown(row->time))
        gf_html(out, ", %s used, %s idle", used, idle);
    g_string_append(out, "\">");
}

static void put_parts(GString *out, GfGpuTime time, const char *dimension, double whole)
{
    static const char *const classes[] = {"used", "idle", "unrecorded"};
    const double parts[] = {time.used, time.idle, time.unrecorded};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] > 0)
            gf_html(out, "<i class=%s style=\"%s:%.2f%%\"></i>", classes[i], dimension,
                    100 * parts[i] / whole);
}

static void put_timeline(GString *out, const GfGpuHours *hours)
{
    gboolean by_day = hours->rows[GF_HOURS_BY_DAY]->len <= GF_CHART_MAX_DAYS;
    const GPtrArray *rows = hours->rows[by_day ? GF_HOURS_BY_DAY : GF_HOURS_BY_WEEK];
    gf_html(out,
            "<figure><figcaption class=legend><b>GPU time given to jobs each %s</b>"
            "<span><i class=used></i>used</span><span><i class=idle></i>idle</span>"
            "<span><i class=unrecorded></i>use not recorded</span></figcaption><div class=plot>"
            "<div class=scale><span>100%%</span><span>50%%</span><span>0</span></div>"
            "<div class=columns>",
            by_day ? "day" : "week");
    GF_FOREACH (const GfHoursRow, row, rows) {
        open_bar(out, row);
        put_parts(out, row->time, "height", MAX(row->capacity, gf_gpu_time_given(row->time)));
        if (gf_page_chart_has_label(row_index, rows->len))
            gf_html(out, "<time>%s</time>", row->name);
        g_string_append(out, "</div>\n");
    }
    g_string_append(out, "</div></div></figure>\n");
}

static void put_ranking(GString *out, const GPtrArray *rows, const char *subject)
{
    const GfHoursRow *first = rows->len > 0 ? rows->pdata[0] : NULL;
    if (!first || gf_gpu_time_given(first->time) <= 0 || (rows->len == 1 && !*first->name))
        return;
    gf_html(out,
            "<figure><figcaption><b>GPU-hours given, by %s</b>%s</figcaption><div class=ranking>",
            subject, rows->len > MAX_BARS ? " (the largest " G_STRINGIFY(MAX_BARS) ")" : "");
    for (guint i = 0; i < MIN(rows->len, MAX_BARS); i++) {
        const GfHoursRow *row = rows->pdata[i];
        if (gf_gpu_time_given(row->time) <= 0)
            break;
        g_autofree char *given = gf_hours_format(gf_gpu_time_given(row->time));
        gf_html(out, "<span>%s</span>", gf_hours_row_label(row));
        open_bar(out, row);
        put_parts(out, row->time, "width", gf_gpu_time_given(first->time));
        gf_html(out, "</div><span class=number>%s</span>", given);
    }
    g_string_append(out, "</div></figure>\n");
}

void gf_page_gpu_hours(GString *out, const GfGpuHours *hours)
{
    put_tiles(out, hours->total);
    put_timeline(out, hours);
    g_string_append(out, "<div class=rankings>");
    put_ranking(out, hours->rows[GF_HOURS_BY_ACCOUNT], "account");
    put_ranking(out, hours->rows[GF_HOURS_BY_USER], "user");
    put_ranking(out, hours->rows[GF_HOURS_BY_PARTITION], "partition");
    put_ranking(out, hours->rows[GF_HOURS_BY_MODEL], "GPU model");
    g_string_append(out, "</div>\n");
}
