#include "host/cgroup-tree.h"

#include "base/base.h"
#include "base/numbers.h"
#include "base/text.h"
#include "host/cgroup.h"
#include "host/file.h"

#include <glob.h>

#define TOP "/sys/fs/cgroup"

gboolean gf_cgroups_are_legacy(void)
{
    static gsize version;
    if (g_once_init_enter(&version))
        g_once_init_leave(&version, gf_root_exists("", TOP "/cgroup.controllers") ? 2 : 1);
    return version == 1;
}

const char *gf_cgroups_unified_mount(void)
{
    return gf_cgroups_are_legacy() ? TOP "/unified" : TOP;
}

const char *gf_cgroups_job_mount(void)
{
    return gf_cgroups_are_legacy() ? TOP "/freezer" : TOP;
}

char *gf_cgroups_mount_of(const char *controller)
{
    return g_build_filename(TOP, gf_cgroups_are_legacy() ? controller : NULL, NULL);
}

GPtrArray *gf_cgroups_list_mounts(void)
{
    GPtrArray *mounts = gf_strings_new();
    if (!gf_cgroups_are_legacy()) {
        g_ptr_array_add(mounts, g_strdup(TOP));
        return mounts;
    }
    g_autoptr(GPtrArray) names = gf_file_list(TOP);
    GF_FOREACH (const char, name, names) {
        g_autofree char *mount = gf_cgroups_mount_of(name);
        if (!g_file_test(mount, G_FILE_TEST_IS_SYMLINK) && gf_root_exists(mount, "/cgroup.procs"))
            g_ptr_array_add(mounts, g_steal_pointer(&mount));
    }
    return mounts;
}

GPtrArray *gf_cgroups_list_jobs(void)
{
    GPtrArray *paths = gf_strings_new();
    glob_t found = {0};
    (void)glob(gf_cgroups_are_legacy() ? TOP "/freezer/slurm*/uid_*/*"
                                       : TOP "/*/*slurmstepd.scope/*",
               GLOB_ONLYDIR, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *line =
            g_strconcat("0::", found.gl_pathv[i] + strlen(gf_cgroups_job_mount()), NULL);
        char *path = gf_cgroup_find_job(line, FALSE);
        if (path)
            g_ptr_array_add(paths, path);
    }
    globfree(&found);
    return paths;
}

static void add_pids(const char *folder, GArray *pids)
{
    g_autofree char *text = gf_root_read(folder, "/cgroup.procs");
    g_autoptr(GPtrArray) words = gf_text_words(text, "\n");
    GF_FOREACH (const char, word, words)
        if (gf_text_number(word) > 0)
            gf_numbers_add(pids, gf_text_number(word));

    g_autoptr(GPtrArray) names = gf_file_list(folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *child = g_build_filename(folder, name, NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR))
            add_pids(child, pids);
    }
}

GArray *gf_cgroups_list_pids(const char *path)
{
    GArray *pids = gf_numbers_new();
    g_autofree char *folder = g_strconcat(gf_cgroups_job_mount(), path, NULL);
    add_pids(folder, pids);
    gf_numbers_sort(pids);
    return pids;
}
