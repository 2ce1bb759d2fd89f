/* Whether Podman and Apptainer can hand their containers to a user's own systemd. */
#include "host/host.h"

#include "base/text.h"
#include "host/file.h"

/* Also on PATH, for one from conda or a module. */
static char *find_program(const char *root, const char *name)
{
    char *found = gf_root_is_live(root) ? g_find_program_in_path(name) : NULL;
    static const char *const folders[] = {"/usr/local/bin", "/usr/bin"};
    for (size_t i = 0; !found && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], name, NULL);
        found = gf_root_exists(root, path) ? g_steal_pointer(&path) : NULL;
    }
    return found;
}

/* Its file is under the prefix that it was built for. Singularity's is alike. */
static void read_apptainer(GfRootless *rootless, const char *root, const char *name)
{
    g_autofree char *program = find_program(root, name);
    if (!program)
        return;
    g_autofree char *folder = g_path_get_dirname(program), *prefix = g_path_get_dirname(folder);
    g_autofree char *file = g_strconcat(name, ".conf", NULL);
    g_autofree char *path = g_build_filename(gf_text_list_has("/usr,/", prefix) ? "/" : prefix,
                                             "etc", name, file, NULL);
    g_autofree char *text = gf_root_read(root, "%s", path);
    if (text && !g_regex_match_simple("^\\s*systemd cgroups\\s*=\\s*no\\s*$",
                                      gf_text_skip_mark(text), G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        g_ptr_array_add(rootless->apptainer_files, g_steal_pointer(&path));
}

static gboolean is_masked(const char *root, const char *folder)
{
    g_autofree char *target = gf_root_link_name(root, "%s/systemd/system/user@.service", folder);
    return g_strcmp0(target, "null") == 0;
}

GfRootless *gf_rootless_read(const char *root)
{
    /* A captured machine may lack these. */
    if (!gf_root_exists(root, "/usr") || !gf_root_exists(root, "/run"))
        return NULL;
    GfRootless *rootless = gf_record_new(&gf_rootless_type);
    rootless->user_systemd_masked = is_masked(root, "/etc") || is_masked(root, "/run");
    g_ptr_array_extend_and_steal(rootless->lingering,
                                 gf_root_list(root, "/var/lib/systemd/linger"));
    rootless->podman = find_program(root, "podman");
    read_apptainer(rootless, root, "apptainer");
    read_apptainer(rootless, root, "singularity");
    return rootless;
}
