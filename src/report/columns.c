#include "report/columns.h"

#include <string.h>

static guint measure_character(const char *at)
{
    if ((guchar)*at < 0x80)
        return 1;
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : 1 + (guint)g_unichar_iswide(c);
}

guint gf_columns_measure(const char *text)
{
    guint width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        if (*at == '\033' && strchr(at, 'm'))
            at = strchr(at, 'm');
        else
            width += measure_character(at);
    }
    return width;
}

char *gf_columns_shorten(const char *text, guint width)
{
    if (gf_columns_measure(text) <= width)
        return g_strdup(text);
    const char *end = text;
    for (guint used = 1; (used += measure_character(end)) <= width;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s+", (int)(end - text), text);
}

GfColumns gf_columns_new(const char *const *headings)
{
    return (GfColumns){.count = g_strv_length((char **)headings), .headings = headings};
}

static gboolean is_numeric(const GfColumns *columns, guint column)
{
    return *columns->headings[column] == ' ';
}

static const char *heading_of(const GfColumns *columns, guint column)
{
    return columns->headings[column] + is_numeric(columns, column);
}

void gf_columns_fit(GfColumns *columns, char *const *cells)
{
    for (guint i = 0; i < columns->count; i++) {
        if (!cells[i])
            continue;
        guint width = gf_columns_measure(cells[i]);
        if (columns->widths[i] == 0)
            columns->widths[i] = (guint)strlen(heading_of(columns, i));
        columns->widths[i] = MAX(columns->widths[i], width);
    }
}

guint gf_columns_width(const GfColumns *columns)
{
    guint width = 0;
    for (guint i = 0; i < columns->count; i++)
        if (columns->widths[i] > 0)
            width += columns->widths[i] + (width ? GF_COLUMNS_GAP : 0);
    return width;
}

static void pad(GString *out, guint count)
{
    gsize start = out->len;
    memset(g_string_set_size(out, start + count)->str + start, ' ', count);
}

void gf_columns_append(GString *out, const GfColumns *columns, char *const *cells)
{
    guint gap = 0;
    for (guint i = 0; i < columns->count; i++) {
        if (columns->widths[i] == 0)
            continue;
        const char *cell = cells[i] ? cells[i] : "";
        guint spare = columns->widths[i] - gf_columns_measure(cell);
        pad(out, gap + (is_numeric(columns, i) ? spare : 0));
        g_string_append(out, cell);
        pad(out, is_numeric(columns, i) ? 0 : spare);
        gap = GF_COLUMNS_GAP;
    }
}

void gf_columns_append_headings(GString *out, const GfColumns *columns)
{
    char *cells[GF_COLUMNS_MAX] = {0};
    for (guint i = 0; i < columns->count; i++)
        cells[i] = (char *)heading_of(columns, i);
    gf_columns_append(out, columns, cells);
}

void gf_columns_end_line(GString *out)
{
    gsize end = out->len;
    while (end > 0 && out->str[end - 1] == ' ')
        end--;
    g_string_append_c(g_string_truncate(out, end), '\n');
}
