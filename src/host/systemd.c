/* slurmd's effective unit, from its files, so that a captured machine gives the same answer. */
#include "host/host.h"

#include "base/text.h"
#include "host/file.h"

#include <string.h>

/* The first that has a file of some name hides the others' files of that name. */
static const char *const unit_folders[] = {"/etc/systemd/system", "/run/systemd/system",
                                           "/usr/local/lib/systemd/system",
                                           "/usr/lib/systemd/system", "/lib/systemd/system"};

static void read_unit_file(GfHost *host, const char *root, const char *name)
{
    g_autofree char *path = NULL, *text = NULL;
    for (size_t i = 0; !text && i < G_N_ELEMENTS(unit_folders); i++) {
        g_free(path);
        path = g_build_filename(unit_folders[i], name, NULL);
        text = gf_root_read(root, "%s", path);
    }
    if (text && !host->slurmd_unit)
        host->slurmd_unit = g_strdup(path);

    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    gboolean in_service = FALSE;
    GF_FOREACH (char, line, lines) {
        if (*g_strstrip(line) == '[')
            in_service = g_str_equal(line, "[Service]");
        g_auto(GStrv) sides = g_strsplit(line, "=", 2);
        if (!in_service || g_strv_length(sides) != 2 ||
            !g_str_equal(g_strchomp(sides[0]), "Delegate"))
            continue;
        /* Anything but a false value is a list of controllers, which delegates too. */
        host->slurmd_delegated = !gf_text_list_has("no,n,false,f,off,0", g_strchug(sides[1]));
        g_free(host->slurmd_unit);
        host->slurmd_unit = g_strdup(path);
    }
}

void gf_systemd_read(GfHost *host, const char *root)
{
    host->has_systemd = gf_root_exists(root, "/run/systemd/system");
    read_unit_file(host, root, "slurmd.service");
    if (!host->slurmd_unit)
        return;

    g_autoptr(GPtrArray) drop_ins = gf_strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(unit_folders); i++)
        g_ptr_array_extend_and_steal(drop_ins,
                                     gf_root_list(root, "%s/slurmd.service.d", unit_folders[i]));
    g_ptr_array_sort(drop_ins, gf_text_compare);
    GF_FOREACH (const char, drop_in, drop_ins) {
        g_autofree char *name = g_build_filename("slurmd.service.d", drop_in, NULL);
        if (g_str_has_suffix(name, ".conf"))
            read_unit_file(host, root, name);
    }
}
