#include "model/gpu-hours.h"

static GfHoursRow *row_new(const char *name)
{
    GfHoursRow *row = g_new0(GfHoursRow, 1);
    row->name = g_strdup(name);
    row->waits = g_array_new(FALSE, FALSE, sizeof(guint32));
    return row;
}

static void row_free(gpointer data)
{
    GfHoursRow *row = data;
    g_free(row->name);
    g_array_unref(row->waits);
    g_free(row);
}

GfGpuHours *gf_gpu_hours_new(const GfLosses *losses)
{
    GfGpuHours *hours = g_new(GfGpuHours, 1);
    *hours = (GfGpuHours){losses, row_new(NULL), .caveats = gf_strings_new()};
    for (GfHoursGroup group = 0; group < GF_HOURS_GROUP_COUNT; group++)
        hours->rows[group] = g_ptr_array_new_with_free_func(row_free);
    return hours;
}

void gf_gpu_hours_free(GfGpuHours *hours)
{
    if (!hours)
        return;
    row_free(hours->total);
    for (GfHoursGroup group = 0; group < GF_HOURS_GROUP_COUNT; group++)
        g_ptr_array_unref(hours->rows[group]);
    g_ptr_array_unref(hours->caveats);
    g_free(hours);
}

GfHoursRow *gf_gpu_hours_add_row(GfGpuHours *hours, GfHoursGroup group, const char *name)
{
    GfHoursRow *row = row_new(name);
    g_ptr_array_add(hours->rows[group], row);
    return row;
}

void gf_gpu_time_add(GfGpuTime *sum, GfGpuTime more, double times)
{
    sum->used += more.used * times;
    sum->idle += more.idle * times;
    sum->unrecorded += more.unrecorded * times;
}

double gf_gpu_time_given(GfGpuTime time)
{
    return time.used + time.idle + time.unrecorded;
}

gboolean gf_gpu_time_is_unknown(GfGpuTime time)
{
    return time.unrecorded > 0 && time.used + time.idle <= 0;
}

gint64 gf_hours_row_wait(const GfHoursRow *row, guint percent)
{
    gint64 rank = gf_divide_up((gint64)row->waits->len * percent, 100);
    return rank > 0 ? (gint64)g_array_index(row->waits, guint32, rank - 1) : GF_UNKNOWN;
}
