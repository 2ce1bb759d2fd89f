#include "report/grid.h"

#include "base/text.h"
#include "model/gres.h"
#include "report/table.h"

static void grid_free(gpointer data)
{
    GfGrid *grid = data;
    g_ptr_array_unref(grid->headings);
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}

GPtrArray *gf_grids_new(void)
{
    return g_ptr_array_new_with_free_func(grid_free);
}

GfGrid *gf_grids_add(GPtrArray *grids, const char *title, const char *headings)
{
    GfGrid *grid = g_new(GfGrid, 1);
    *grid = (GfGrid){title, gf_text_words(headings, "|"), gf_strings_new(), 0};
    g_ptr_array_add(grids, grid);
    return grid;
}

void gf_grid_put(GfGrid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(grid->cells, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void gf_grid_put_number(GfGrid *grid, gint64 number)
{
    g_ptr_array_add(grid->cells, number == GF_UNKNOWN ? g_strdup("-") : gf_table_number(number));
}

void gf_grid_put_memory(GfGrid *grid, gint64 memory)
{
    g_ptr_array_add(grid->cells, gf_memory_format(memory));
}

void gf_grids_text(GString *out, const GPtrArray *grids, gboolean colour)
{
    GF_FOREACH (const GfGrid, grid, grids) {
        g_auto(GStrv) headings = g_new0(char *, grid->headings->len + 1);
        GF_FOREACH (const char, heading, grid->headings)
            headings[heading_index] = g_ascii_strup(heading, -1);
        g_autoptr(GfTable) table = gf_table_new((const char *const *)headings, colour);
        for (guint i = 0; i < grid->cells->len; i += grid->headings->len)
            gf_table_add(table, (const char *const *)grid->cells->pdata + i, FALSE);
        gf_table_append(out, table);
        if (grid->omitted > 0)
            g_string_append_printf(out, "and %" PRId64 " more\n", grid->omitted);
    }
}

void gf_caveats_text(GString *out, const GPtrArray *caveats)
{
    GF_FOREACH (const char, caveat, caveats) {
        g_autofree char *printable = gf_text_printable(caveat);
        g_string_append_printf(out, "%snote: %s\n", caveat_index ? "" : "\n", printable);
    }
}
