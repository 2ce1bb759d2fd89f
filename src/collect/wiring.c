#include "collect/wiring.h"

#include "collect/file.h"
#include "model/base.h"
#include "model/effective.h"
#include "model/text.h"

#include <glob.h>

#define PLUGIN "spank_gpufence.so"
#define MAX_BYTES (1 << 20)
#define MAX_FILES 256

/* A search of plugstack.conf and what it includes. */
typedef struct {
    guint files;
    gboolean found;
    char *near_miss; /* why a line that names the plugin does not load it */
} Search;

static void search_file(Search *search, const char *path);

static void search_included(Search *search, const char *from, const char *pattern)
{
    g_autofree char *folder = g_path_get_dirname(from);
    g_autofree char *full = g_canonicalize_filename(pattern, folder);
    glob_t found = {0};
    (void)glob(full, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        search_file(search, found.gl_pathv[i]);
    globfree(&found);
}

/* As in Slurm, a carriage return or a byte order mark is part of a word. */
static void search_line(Search *search, const char *path, char *line)
{
    line[strcspn(line, "#")] = '\0';
    g_autoptr(GPtrArray) words = gf_text_words(line, " \t");
    const char *verb = words->len > 1 ? words->pdata[0] : "";
    const char *file = words->len > 1 ? words->pdata[1] : "";
    g_autofree char *name = g_path_get_basename(file);
    gboolean loads = g_str_equal(verb, "optional") || g_str_equal(verb, "required");

    if (g_str_equal(verb, "include"))
        search_included(search, path, file);
    else if (!strstr(line, PLUGIN))
        return;
    else if (!loads || !g_str_equal(name, PLUGIN))
        gf_replace(
            &search->near_miss,
            g_strdup_printf("Slurm cannot read the line \"%s\" of %s; it must be \"optional\" "
                            "and the plugin's path, with a Unix line end",
                            line, path));
    else if (g_path_is_absolute(file) && !g_file_test(file, G_FILE_TEST_IS_REGULAR))
        gf_replace(&search->near_miss,
                   g_strdup_printf("%s names %s, which is not there", path, file));
    else
        search->found = TRUE;
}

static void search_file(Search *search, const char *path)
{
    if (++search->files > MAX_FILES)
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = gf_file_read(path, MAX_BYTES, &error);
    if (!text && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        gf_replace(&search->near_miss, g_strdup_printf("%s: %s", path, error->message));
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (char, line, lines)
        search_line(search, path, line);
}

static gboolean check_plugstack(const GfSnapshot *snapshot, GError **error)
{
    const char *name =
        gf_pair_value(gf_config_find(snapshot->config, GF_ROLE_SLURM, "PlugStackConfig"));
    g_autofree char *folder = g_canonicalize_filename(snapshot->directory, NULL);
    g_autofree char *path = g_canonicalize_filename(name ? name : "plugstack.conf", folder);
    Search search = {0};
    search_file(&search, path);
    g_autofree char *near_miss = search.near_miss;
    if (search.found)
        return TRUE;
    if (near_miss)
        return gf_fail(error, "the plugin is not wired in: %s", near_miss);
    return gf_fail(error,
                   "the plugin is not wired in: add \"optional " GF_PLUGIN_FOLDER "/" PLUGIN
                   "\" to %s, and restart slurmd",
                   path);
}

/* slurmd runs prolog hooks only of the plugins that it found when it started. */
static gboolean check_slurmd(GError **error)
{
    g_autoptr(GPtrArray) pids = gf_file_list("/proc");
    GF_FOREACH (const char, pid, pids) {
        g_autofree char *command =
            gf_text_number(pid) == GF_UNKNOWN ? NULL : gf_root_read("", "/proc/%s/comm", pid);
        if (g_strcmp0(command, "slurmd") != 0)
            continue;
        g_autofree char *status = gf_root_read("", "/proc/%s/status", pid);
        g_autofree char *uids = gf_file_field(status, "Uid");
        g_autofree char *maps = gf_root_read("", "/proc/%s/maps", pid);
        if (uids && g_str_has_prefix(uids, "0\t") && maps && *maps && !strstr(maps, "/" PLUGIN))
            return gf_fail(
                error,
                "slurmd (pid %s) has not loaded the plugin; restart it, and if that does "
                "not help, its log says why",
                pid);
    }
    return TRUE;
}

gboolean gf_wiring_check(const GfSnapshot *snapshot, GError **error)
{
    const GfConfig *config = snapshot->config;
    const GfSource *source = config->files[GF_ROLE_SLURM].source;
    if (!source || !source->text)
        return gf_fail(error, "no slurm.conf was found; set SLURM_CONF");
    if (gf_effective_cgroups_disabled(config))
        return gf_fail(error,
                       "jobs have no cgroups: remove CgroupPlugin=disabled from cgroup.conf");
    if (gf_effective_proctrack_cgroup(config) != GF_YES)
        return gf_fail(error, "jobs have no cgroups: set ProctrackType=proctrack/cgroup");
    return check_plugstack(snapshot, error) && check_slurmd(error);
}
