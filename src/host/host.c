#include "host/host.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/file.h"
#include "host/plugin-release.h"

#include <string.h>
#include <unistd.h>

static const char usual_plugin_path[] =
    "/usr/lib64/slurm:/usr/lib/slurm:/usr/local/lib/slurm:/usr/lib/x86_64-linux-gnu/slurm-wlm:"
    "/usr/lib/aarch64-linux-gnu/slurm-wlm:/usr/lib/x86_64-linux-gnu/slurm";

static void read_gpu_plugins(GfHost *host, const char *root, const char *plugin_path)
{
    g_auto(GStrv) folders = g_strsplit(plugin_path, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(GPtrArray) names = gf_root_list(root, "%s", *folder);
        GF_FOREACH (const char, name, names) {
            if (!g_str_has_prefix(name, "gpu_") || !g_str_has_suffix(name, ".so"))
                continue;
            g_autofree char *method = g_strndup(name, strlen(name) - strlen(".so"));
            gf_strings_add_once(host->gpu_plugins, method + strlen("gpu_"));
            if (!host->plugin_dir)
                host->plugin_dir = g_strdup(*folder);
        }
    }
}

/* Root's, and not in a container: any user can give a process that name. */
static gboolean is_slurmd(const char *root, const char *pid)
{
    g_autofree char *name = g_ascii_isdigit(*pid) ? gf_root_read(root, "/proc/%s/comm", pid) : NULL;
    if (g_strcmp0(name, "slurmd") != 0)
        return FALSE;
    g_autofree char *status = gf_root_read(root, "/proc/%s/status", pid);
    g_autofree char *uids = gf_file_field(status, "Uid"), *pids = gf_file_field(status, "NSpid");
    return uids && *uids == '0' && !(pids && strchr(pids, '\t'));
}

GArray *gf_host_list_slurmds(const char *root)
{
    GArray *pids = gf_numbers_new();
    g_autoptr(GPtrArray) names = gf_root_list(root, "/proc");
    GF_FOREACH (const char, name, names)
        if (is_slurmd(root, name))
            gf_numbers_add(pids, gf_text_number(name));
    return pids;
}

static char *read_release(const char *root, const char *plugin)
{
    g_autofree char *path = gf_root_path(root, "%s", plugin);
    GfRelease release = gf_plugin_release(path);
    g_autofree char *series = gf_release_series(release);
    return release == GF_RELEASE_UNKNOWN ? NULL : g_strdup_printf("%s.%u", series, release % 100);
}

/* NULL for another library, such as a site's SPANK plugin gpu_stats.so. */
static char *name_gpu_plugin(const char *file)
{
    if (!g_str_has_prefix(file, "gpu_"))
        return NULL;
    file += strlen("gpu_");
    g_autofree char *name = g_strndup(file, strcspn(file, "."));
    return gf_text_list_has("generic,nrt,nvidia,nvml,oneapi,rsmi", name) ? g_steal_pointer(&name)
                                                                         : NULL;
}

/*
 * How slurmd numbers the GPUs depends on its release and its GPU plugin. Its own memory map tells
 * both, where another Slurm is installed too or a vendor's library was not found. From 25.11 it
 * unloads the GPU plugin once it has started. Returns the folder of its plugins, or NULL.
 */
static char *read_loaded_plugins(GfHost *host, const char *root, const char *pid)
{
    char *folder = NULL;
    g_autofree char *maps = gf_root_read(root, "/proc/%s/maps", pid);
    g_autoptr(GPtrArray) lines = gf_text_words(maps, "\n");
    GF_FOREACH (const char, line, lines) {
        const char *path = strchr(line, '/'), *name = strrchr(line, '/');
        if (!name || !strstr(name, ".so"))
            continue;
        char *gpu_plugin = name_gpu_plugin(name + 1);
        if (gpu_plugin) {
            gf_replace(&host->slurmd_gpu_plugin, gpu_plugin);
        } else if (g_str_has_prefix(name, "/gres_gpu.so") && !folder) {
            folder = g_path_get_dirname(path);
            /* After an upgrade the path ends in "(deleted)", and so names no file. */
            gf_replace(&host->slurmd_release, read_release(root, path));
        }
    }
    return folder;
}

static char *read_slurmd(GfHost *host, const char *root)
{
    /* Only root may read the map. */
    if (gf_root_is_live(root) && geteuid() != 0)
        return NULL;
    g_autoptr(GPtrArray) names = gf_root_list(root, "/proc");
    GF_FOREACH (const char, name, names) {
        char *folder = is_slurmd(root, name) ? read_loaded_plugins(host, root, name) : NULL;
        if (folder)
            return folder;
    }
    return NULL;
}

static gboolean is_container_daemon(const char *root, const char *pid)
{
    g_autofree char *status = gf_root_read(root, "/proc/%s/status", pid);
    g_autofree char *name = gf_file_field(status, "Name");
    if (g_strcmp0(name, "podman") != 0)
        return g_strcmp0(name, "dockerd") == 0;

    /* Podman is a daemon only as `podman system service`. */
    gsize length;
    g_autofree char *path = gf_root_path(root, "/proc/%s/cmdline", pid);
    g_autofree char *words = gf_file_read_start(path, BUFSIZ, &length, NULL);
    static const char service[] = "system\0service";
    return words && memmem(words, length, service, sizeof service - 1);
}

void gf_host_find_container_daemons(GfHost *host, const GfProcessReader *reader)
{
    g_autoptr(GPtrArray) names = gf_root_list(reader->root, "/proc");
    GF_FOREACH (const char, name, names) {
        gint64 pid = gf_text_number(name);
        if (pid == GF_UNKNOWN || !is_container_daemon(reader->root, name))
            continue;
        g_autoptr(GfProcess) daemon = gf_process_read(reader, pid);
        if (daemon && daemon->uid != 0)
            g_ptr_array_add(host->container_daemons, g_steal_pointer(&daemon));
    }
}

GfHost *gf_host_read(const GfProcessReader *reader, const char *plugin_path)
{
    const char *root = reader->root;
    GfHost *host = gf_record_new(&gf_host_type);
    host->ssh = gf_pam_read(root);
    host->rootless = gf_rootless_read(root);
    gf_systemd_read(host, root);
    gf_accounts_list_group(reader->accounts, "docker", host->docker_users);
    host->lacks_groups = !gf_root_is_live(root) && !gf_root_exists(root, "/etc/group");
    g_autofree char *in_use = read_slurmd(host, root);
    if (!plugin_path)
        plugin_path = in_use ? in_use : usual_plugin_path;
    read_gpu_plugins(host, root, plugin_path);
    if (gf_root_exists(root, "/sys/fs/cgroup"))
        host->cgroup_version = gf_root_exists(root, "/sys/fs/cgroup/cgroup.controllers") ? 2 : 1;

    g_autoptr(GfProcess) self = gf_root_is_live(root) ? gf_process_read(reader, getpid()) : NULL;
    if (self)
        host->own_job = self->job;
    return host;
}
