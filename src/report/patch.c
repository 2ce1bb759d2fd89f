#include "report/report.h"

#include "model/text.h"
#include "report/diff.h"

#include <string.h>

static G_GNUC_PRINTF(2, 3) void add_comment(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = gf_text_printable(text);
    g_string_append_printf(out, "# %s\n", printable);
}

static int compare_edits(gconstpointer a, gconstpointer b)
{
    const GfSpan *first = &(*(const GfEdit *const *)a)->span,
                 *second = &(*(const GfEdit *const *)b)->span;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->end > second->end) - (first->end < second->end);
}

/* Findings may share an edit, or want different ones in one place. Returns how many lost out. */
static guint reconcile(GPtrArray *edits, GPtrArray *kept)
{
    const GfSource *source = ((const GfEdit *)edits->pdata[0])->span.source;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint covered = 0, lost = 0;
    g_ptr_array_sort(edits, compare_edits);
    GF_FOREACH (GfEdit, edit, edits) {
        /* Two nodes' snapshots may hold different files of one name. */
        gboolean same_file =
            edit->span.source == source || g_strcmp0(edit->span.source->text, source->text) == 0;
        if (same_file &&
            !g_hash_table_add(seen, g_strdup_printf("%u %s", edit->span.start, edit->text)))
            continue;
        if (!same_file || edit->span.start < covered) {
            lost++;
            continue;
        }
        g_ptr_array_add(kept, edit);
        covered = edit->span.end;
    }
    return lost;
}

/* patch(1) refuses absolute names and "..", so it must run in a folder that holds every file. */
static char *find_base(const char *directory, const GPtrArray *paths)
{
    char *base = g_strconcat(directory, g_str_has_suffix(directory, "/") ? "" : "/", NULL);
    GF_FOREACH (const char, path, paths) {
        g_autofree char *absolute = g_canonicalize_filename(path, directory);
        while (strlen(base) > 1 && !g_str_has_prefix(absolute, base)) {
            base[strlen(base) - 1] = '\0';
            strrchr(base, '/')[1] = '\0';
        }
    }
    return base;
}

static void append_name(GString *out, const char *mark, const char *side, const char *name)
{
    g_autofree char *escaped = g_strescape(name, NULL);
    const char *quote = g_str_equal(escaped, name) && !strchr(name, ' ') ? "" : "\"";
    g_string_append_printf(out, "%s %s%s%s%s\n", mark, quote, side, escaped, quote);
}

static guint append_file(GString *out, const char *name, GPtrArray *edits)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    const GfSource *source = ((const GfEdit *)edits->pdata[0])->span.source;
    guint lost = reconcile(edits, kept);
    append_name(out, "---", source->text ? "a/" : "", source->text ? name : "/dev/null");
    append_name(out, "+++", "b/", name);
    gf_diff_append_hunks(out, source, kept);
    return lost;
}

void gf_report_patch(GString *out, const GfAudit *audit, GfSeverity level, const char *directory,
                     gboolean configless)
{
    g_autoptr(GHashTable) edits_by_path = gf_multimap_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    GF_FOREACH (const GfFinding, finding, audit->findings) {
        if (finding->severity < level || finding->edits->len == 0)
            continue;
        g_autofree char *message = gf_finding_message(finding);
        g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
        add_comment(out, "%s: %s", finding->rule, message);
        GF_FOREACH (const char, step, steps)
            add_comment(out, "  %s", step);
        GF_FOREACH (const GfEdit, edit, finding->edits) {
            if (!g_hash_table_contains(edits_by_path, edit->span.source->path))
                g_ptr_array_add(paths, edit->span.source->path);
            gf_multimap_add(edits_by_path, edit->span.source->path, edit);
        }
    }
    if (paths->len == 0)
        return;

    g_autofree char *folder = g_canonicalize_filename(directory ? directory : "/", "/");
    g_autofree char *base = find_base(folder, paths);
    g_autoptr(GString) files = g_string_new(NULL);
    guint lost = 0;
    GF_FOREACH (const char, path, paths) {
        g_autofree char *absolute = g_canonicalize_filename(path, folder);
        lost +=
            append_file(files, absolute + strlen(base), g_hash_table_lookup(edits_by_path, path));
    }
    if (configless)
        add_comment(
            out,
            "These are slurmd's cached copies: run patch -p1 beside the controller's slurm.conf.");
    else
        add_comment(out, "Run patch -p1 in %s, and copy the files to every node.", base);
    if (lost > 0)
        add_comment(out, "%u edit%s overlapped others; check again afterwards.", lost,
                    gf_plural(lost));
    g_string_append(out, files->str);
}
