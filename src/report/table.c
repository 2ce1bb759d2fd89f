#include "report/table.h"

#include "base/base.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

GfTable *gf_table_new(const char *const *headings, gboolean colour)
{
    GfTable *table = scols_new_table();
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    scols_table_enable_colors(table, colour);
    /* Unless it escapes them, libsmartcols never gets past bytes that the locale cannot decode. */
    scols_table_enable_noencoding(table, g_get_charset(NULL));
    for (; *headings; headings++)
        scols_table_new_column(table, *headings + (**headings == ' '), 0,
                               **headings == ' ' ? SCOLS_FL_RIGHT : 0);
    return table;
}

void gf_table_add(GfTable *table, const char *const *cells, gboolean alarming)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
        g_autofree char *printable = gf_text_printable(cells[i] ? cells[i] : "-");
        scols_line_set_data(line, i, printable);
    }
    if (alarming)
        scols_line_set_color(line, "red");
}

void gf_table_append(GString *out, GfTable *table)
{
    char *text = NULL;
    if (scols_table_get_nlines(table) > 0 && scols_print_table_to_string(table, &text) == 0)
        g_string_append_printf(out, "%s%s\n", out->len ? "\n" : "", text);
    free(text);
}

char *gf_table_number(gint64 number)
{
    return number == GF_UNKNOWN ? NULL : g_strdup_printf("%" PRId64, number);
}
