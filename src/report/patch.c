#include "report/patch.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/secrets.h"
#include "report/diff.h"

#include <string.h>

typedef struct {
    char *path;
    GfSource *before, *after;
} File;

struct GfPatch {
    GfSeverity level;
    GString *comments;
    GHashTable *told; /* the comments so far */
    GPtrArray *files;
};

static void file_free(gpointer data)
{
    File *file = data;
    g_free(file->path);
    gf_source_free(file->before);
    gf_source_free(file->after);
    g_free(file);
}

GfPatch *gf_patch_new(GfSeverity level)
{
    GfPatch *patch = g_new(GfPatch, 1);
    *patch = (GfPatch){level, g_string_new(NULL),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       g_ptr_array_new_with_free_func(file_free)};
    return patch;
}

void gf_patch_free(GfPatch *patch)
{
    if (!patch)
        return;
    g_string_free(patch->comments, TRUE);
    g_hash_table_unref(patch->told);
    g_ptr_array_unref(patch->files);
    g_free(patch);
}

static gboolean has_edits(const GfPatch *patch, const GfFinding *finding)
{
    return finding->severity >= patch->level && finding->edits->len > 0;
}

/* Other findings may only follow from a line that Slurm misreads, and end with it. */
static gboolean comes_first(const GfFinding *finding)
{
    return gf_text_list_has("config-invalid,config-ignored,gres-type-unlisted,gres-duplicate-file",
                            finding->rule);
}

static void tell_once(GfPatch *patch, const char *comment)
{
    if (g_hash_table_add(patch->told, g_strdup(comment)))
        g_string_append(patch->comments, comment);
}

static void tell(GfPatch *patch, const GfFinding *finding)
{
    g_autofree char *message = gf_finding_message(finding);
    g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
    g_autoptr(GString) text = g_string_new(NULL);
    gf_diff_append_comment(text, "%s: %s", finding->rule, message);
    GF_FOREACH (const char, step, steps)
        gf_diff_append_comment(text, "  %s", step);
    tell_once(patch, text->str);
}

/* NULL if the patch has that path for another text, as when two nodes' files differ. */
static File *find_file(GfPatch *patch, const GfSource *source)
{
    GF_FOREACH (File, file, patch->files)
        if (g_str_equal(file->path, source->path))
            return g_strcmp0(file->after->text, source->text) == 0 ? file : NULL;
    File *file = g_new(File, 1);
    *file = (File){g_strdup(source->path), gf_source_of_text(source->text),
                   gf_source_of_text(source->text)};
    g_ptr_array_add(patch->files, file);
    return file;
}

static gboolean touches(const GfEdit *edit, const GArray *lines)
{
    GfSpan span = edit->span;
    if (span.start == span.end && g_str_has_suffix(edit->text, "\n"))
        return FALSE;
    guint last = gf_source_line_at(span.source, MAX(span.end, span.start + 1) - 1);
    for (guint line = gf_source_line_at(span.source, span.start); line <= last; line++)
        if (gf_numbers_contain(lines, line))
            return TRUE;
    return FALSE;
}

/* A line with a secret stays as it is, and a comment says how to change it. */
static char *apply_but_to_secrets(GfPatch *patch, const GfSource *source, const GPtrArray *edits)
{
    g_autoptr(GArray) secret_lines = gf_numbers_new();
    g_free(gf_secrets_withhold(source->text, secret_lines));
    g_autoptr(GPtrArray) made = g_ptr_array_new(), left = g_ptr_array_new();
    GF_FOREACH (GfEdit, edit, edits)
        g_ptr_array_add(touches(edit, secret_lines) ? left : made, edit);
    g_autoptr(GString) comments = g_string_new(NULL);
    gf_diff_append_file(comments, source->path, source, left, TRUE);
    tell_once(patch, comments->str);
    return gf_diff_apply(source, made);
}

static gboolean edit_file(GfPatch *patch, GPtrArray *edits, const GPtrArray *snapshots)
{
    const GfSource *edited = ((const GfEdit *)edits->pdata[0])->span.source;
    File *file = find_file(patch, edited);
    if (!file)
        return FALSE;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    gf_diff_reconcile(edits, kept);
    g_autofree char *text = apply_but_to_secrets(patch, edited, kept);
    if (g_strcmp0(text, file->after->text) == 0)
        return FALSE;
    GF_FOREACH (const GfSnapshot, snapshot, snapshots)
        GF_FOREACH (GfSource, source, snapshot->sources)
            if (g_str_equal(source->path, file->path) &&
                g_strcmp0(source->text, file->after->text) == 0)
                gf_source_set_text(source, g_strdup(text));
    gf_source_set_text(file->after, g_steal_pointer(&text));
    return TRUE;
}

static gboolean make_edits(GfPatch *patch, const GfAudit *audit, const GPtrArray *snapshots,
                           gboolean only_first)
{
    gboolean has_changed = FALSE;
    g_autoptr(GHashTable) edits_by_path = gf_multimap_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    GF_FOREACH (const GfFinding, finding, audit->findings) {
        if (!has_edits(patch, finding) || (only_first && !comes_first(finding)))
            continue;
        tell(patch, finding);
        GF_FOREACH (const GfEdit, edit, finding->edits)
            if (gf_multimap_add(edits_by_path, edit->span.source->path, edit))
                g_ptr_array_add(paths, edit->span.source->path);
    }
    GF_FOREACH (const char, path, paths)
        has_changed |= edit_file(patch, g_hash_table_lookup(edits_by_path, path), snapshots);
    return has_changed;
}

gboolean gf_patch_add_round(GfPatch *patch, const GfAudit *audit, const GPtrArray *snapshots)
{
    gboolean has_changed =
        make_edits(patch, audit, snapshots, TRUE) || make_edits(patch, audit, snapshots, FALSE);
    for (guint i = 0; has_changed && i < snapshots->len; i++)
        g_clear_pointer(&((GfSnapshot *)snapshots->pdata[i])->config, gf_config_free);
    return has_changed;
}

/* patch(1) refuses absolute names and "..", so it must run in a folder that holds every file. */
static char *find_base(const char *directory, const GPtrArray *files)
{
    char *base = g_strconcat(directory, g_str_has_suffix(directory, "/") ? "" : "/", NULL);
    GF_FOREACH (const File, file, files) {
        g_autofree char *absolute = g_canonicalize_filename(file->path, directory);
        while (strlen(base) > 1 && !g_str_has_prefix(absolute, base)) {
            base[strlen(base) - 1] = '\0';
            strrchr(base, '/')[1] = '\0';
        }
    }
    return base;
}

void gf_patch_write(GString *out, const GfPatch *patch, const GfAudit *last,
                    const GfSnapshot *first)
{
    if (patch->files->len == 0)
        return;
    g_string_append(out, patch->comments->str);
    GF_FOREACH (const GfFinding, finding, last->findings) {
        g_autofree char *message = gf_finding_message(finding);
        if (finding->severity >= patch->level)
            gf_diff_append_comment(out, "This patch leaves %s: %s", finding->rule, message);
    }

    g_autofree char *folder =
        g_canonicalize_filename(first->directory ? first->directory : "/", "/");
    g_autofree char *base = find_base(folder, patch->files);
    if (first->configless)
        gf_diff_append_comment(
            out,
            "These are slurmd's cached copies: run patch -p1 beside the controller's slurm.conf.");
    else
        gf_diff_append_comment(out, "Run patch -p1 in %s, and copy the files to every node.", base);
    GF_FOREACH (const File, file, patch->files) {
        g_autofree char *absolute = g_canonicalize_filename(file->path, folder);
        g_autoptr(GPtrArray) edits = gf_edits_between(file->before, file->after);
        if (edits->len > 0)
            gf_diff_append_file(out, absolute + strlen(base), file->before, edits, TRUE);
    }
}
