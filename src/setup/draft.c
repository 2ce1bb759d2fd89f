#include "setup/draft.h"

#include "collect/conf-folder.h"
#include "collect/file.h"
#include "report/diff.h"

#include <stdlib.h>
#include <string.h>

static void draft_free(gpointer data)
{
    GfDraft *draft = data;
    g_free(draft->path);
    g_free(draft->original);
    gf_source_free(draft->source);
    g_free(draft);
}

GPtrArray *gf_drafts_new(void)
{
    return g_ptr_array_new_with_free_func(draft_free);
}

/* Links are followed as far as the path exists. */
static char *resolve(const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return g_strdup(resolved);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute), *name = g_path_get_basename(absolute);
    g_autofree char *folder = resolve(parent);
    return g_build_filename(folder, name, NULL);
}

static gboolean read_original(const char *path, char **text, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return gf_fail(error, "%s is a link that leads nowhere", path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return gf_fail(error, "%s is not a regular file", path);
    g_autoptr(GError) unread = NULL;
    *text = gf_file_read(path, GF_CONF_MAX_BYTES, &unread);
    return *text || g_error_matches(unread, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           gf_fail(error, "%s: %s", path, unread->message);
}

GfDraft *gf_drafts_open(GPtrArray *drafts, const char *path, GError **error)
{
    g_autofree char *resolved = resolve(path);
    GF_FOREACH (GfDraft, draft, drafts)
        if (g_str_equal(draft->path, resolved))
            return draft;
    char *text = NULL;
    if (!read_original(resolved, &text, error))
        return NULL;
    GfDraft *draft = g_new(GfDraft, 1);
    *draft = (GfDraft){g_steal_pointer(&resolved), text, gf_source_of_text(text)};
    g_ptr_array_add(drafts, draft);
    return draft;
}

gboolean gf_draft_is_changed(const GfDraft *draft)
{
    return g_strcmp0(draft->original, draft->source->text) != 0;
}

void gf_draft_set(GfDraft *draft, char *text)
{
    gf_source_set_text(draft->source, text);
}

void gf_draft_replace(GfDraft *draft, GfSpan span, const char *text)
{
    g_autoptr(GPtrArray) edits = gf_edits_new();
    gf_edits_add(edits, span, text);
    gf_draft_set(draft, gf_diff_apply(draft->source, edits));
}

char *gf_draft_line(const GfDraft *draft, guint number)
{
    return gf_span_text(gf_source_line(draft->source, number));
}

void gf_draft_drop_line(GfDraft *draft, guint number)
{
    gf_draft_replace(draft, gf_source_line(draft->source, number), "");
}

GfSource *gf_source_of_text(const char *text)
{
    GfSource *source = gf_record_new(&gf_source_type);
    source->text = g_strdup(text);
    return source;
}

void gf_source_set_text(GfSource *source, char *text)
{
    gf_replace(&source->text, text);
    g_clear_pointer(&source->line_starts, g_array_unref);
}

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
