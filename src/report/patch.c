#include "report/report.h"

#include "model/text.h"
#include "report/diff.h"

#include <string.h>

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

static guint append_file(GString *out, const char *name, GPtrArray *edits)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    const GfSource *source = ((const GfEdit *)edits->pdata[0])->span.source;
    guint lost = gf_diff_reconcile(edits, kept);
    gf_diff_append_file(out, name, source, kept, TRUE);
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
        gf_diff_append_comment(out, "%s: %s", finding->rule, message);
        GF_FOREACH (const char, step, steps)
            gf_diff_append_comment(out, "  %s", step);
        GF_FOREACH (const GfEdit, edit, finding->edits)
            if (gf_multimap_add(edits_by_path, edit->span.source->path, edit))
                g_ptr_array_add(paths, edit->span.source->path);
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
        gf_diff_append_comment(
            out,
            "These are slurmd's cached copies: run patch -p1 beside the controller's slurm.conf.");
    else
        gf_diff_append_comment(out, "Run patch -p1 in %s, and copy the files to every node.", base);
    if (lost > 0)
        gf_diff_append_comment(out, "%u edit%s overlapped others; check again afterwards.", lost,
                               gf_plural(lost));
    g_string_append(out, files->str);
}
