#include "model/edits.h"

#include <string.h>

static void edit_free(gpointer data)
{
    g_free(((GfEdit *)data)->text);
    g_free(data);
}

GPtrArray *gf_edits_new(void)
{
    return g_ptr_array_new_with_free_func(edit_free);
}

void gf_edits_add(GPtrArray *edits, GfSpan span, const char *text)
{
    GfEdit *edit = g_new(GfEdit, 1);
    *edit = (GfEdit){span, g_strdup(text)};
    g_ptr_array_add(edits, edit);
}

void gf_edits_drop(GPtrArray *edits, GfSpan span)
{
    const GfSource *source = span.source;
    GfSpan lines = {source, gf_source_line(source, gf_source_line_at(source, span.start)).start,
                    gf_source_line(source, gf_source_line_at(source, span.end - 1)).end};
    g_autofree char *whole = g_strstrip(gf_span_text(lines)),
                    *part = g_strstrip(gf_span_text(span));
    gf_edits_add(edits, g_str_equal(whole, part) ? lines : span, "");
}

/* Adds to how many more times the rest of the old text has a line than the rest of the new. */
static int tally(GHashTable *surplus, const GfSource *source, guint number, int change)
{
    char *line = gf_span_text(gf_source_line(source, number));
    int count = GPOINTER_TO_INT(g_hash_table_lookup(surplus, line)) + change;
    g_hash_table_insert(surplus, line, GINT_TO_POINTER(count));
    return count;
}

static gboolean are_equal(GfSpan a, GfSpan b)
{
    return a.end > a.start && a.end - a.start == b.end - b.start &&
           memcmp(a.source->text + a.start, b.source->text + b.start, a.end - a.start) == 0;
}

/* Linear, and as short as can be while no line moves. */
GPtrArray *gf_edits_between(const GfSource *from, const GfSource *to)
{
    guint old_count = gf_source_line_count(from), new_count = gf_source_line_count(to);
    g_autoptr(GHashTable) surplus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 1; i <= old_count; i++)
        tally(surplus, from, i, 1);
    for (guint i = 1; i <= new_count; i++)
        tally(surplus, to, i, -1);

    GPtrArray *edits = gf_edits_new();
    for (guint here = 1, there = 1; here <= old_count || there <= new_count; here++, there++) {
        GfSpan removed = gf_source_line(from, here), added = gf_source_line(to, there);
        while ((here <= old_count || there <= new_count) &&
               !are_equal(gf_source_line(from, here), gf_source_line(to, there))) {
            if (there > new_count || (here <= old_count && tally(surplus, from, here, 0) > 0))
                tally(surplus, from, here++, -1);
            else
                tally(surplus, to, there++, 1);
        }
        removed.end = gf_source_line(from, here).start;
        added.end = gf_source_line(to, there).start;
        g_autofree char *text = gf_span_text(added);
        if (removed.end > removed.start || *text)
            gf_edits_add(edits, removed, text);
    }
    return edits;
}
