#include "setup/draft.h"

#include "conf/slurm/conf-folder.h"
#include "host/file.h"
#include "report/diff.h"

#include <stdlib.h>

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
