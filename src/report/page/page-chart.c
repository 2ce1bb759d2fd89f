/* The chart of stranded time. */
#include "report/page/page.h"

#include "base/moment.h"
#include "report/losses.h"

#define AXIS_LABELS 6

/* In hours: the least round number that no bar exceeds. */
static double find_top(const GPtrArray *rows)
{
    static const double steps[] = {1, 1.5, 2, 3, 4, 6, 8};
    double most = 0, unit = 0.001;
    GF_FOREACH (const GfLossRow, row, rows)
        most = MAX(most, row->loss.all / GF_HOUR);
    while (10 * unit < most)
        unit *= 10;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (steps[i] * unit >= most)
            return steps[i] * unit;
    return 10 * unit;
}

gboolean gf_page_chart_has_label(guint bar, guint count)
{
    guint every = (count + AXIS_LABELS - 1) / AXIS_LABELS;
    return bar % every == 0 && bar + (every + 1) / 2 <= count;
}

void gf_page_chart(GString *out, const GfLosses *losses)
{
    gboolean by_day = losses->rows[GF_BY_DAY]->len <= GF_CHART_MAX_DAYS;
    const GPtrArray *rows = losses->rows[by_day ? GF_BY_DAY : GF_BY_WEEK];
    double top = find_top(rows);
    gf_html(
        out,
        "<figure id=chart><figcaption class=legend><b>Stranded GPU-hours a %s</b>"
        "<span><i class=waited></i>while GPU jobs waited</span>"
        "<span><i class=unwanted></i>while none did</span></figcaption>"
        "<div class=plot><div class=scale><span>%.10g</span><span>%.10g</span><span>0</span></div>"
        "<div class=bars>",
        by_day ? "day" : "week", top, top / 2);
    GF_FOREACH (const GfLossRow, row, rows) {
        g_autofree char *all = gf_hours_format(row->loss.all);
        g_autofree char *waiting = gf_hours_format(row->loss.while_waiting);
        gf_html(out,
                "<div role=img title=\"%s: %s GPU-hours, %s while jobs waited\">"
                "<i class=unwanted style=\"height:%.2f%%\"></i>"
                "<i class=waited style=\"height:%.2f%%\"></i>",
                row->name, all, waiting,
                100 * (row->loss.all - row->loss.while_waiting) / GF_HOUR / top,
                100 * row->loss.while_waiting / GF_HOUR / top);
        if (gf_page_chart_has_label(row_index, rows->len))
            gf_html(out, "<time>%s</time>", row->name);
        g_string_append(out, "</div>\n");
    }
    g_string_append(out, "</div></div></figure>\n");
}
