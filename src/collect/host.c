#include "collect/host.h"

#include "collect/file.h"
#include "model/text.h"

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
    gf_systemd_read(host, root);
    gf_accounts_list_group(reader->accounts, "docker", host->docker_users);
    read_gpu_plugins(host, root, plugin_path ? plugin_path : usual_plugin_path);
    if (gf_root_exists(root, "/sys/fs/cgroup"))
        host->cgroup_version = gf_root_exists(root, "/sys/fs/cgroup/cgroup.controllers") ? 2 : 1;

    g_autoptr(GfProcess) self = gf_root_is_live(root) ? gf_process_read(reader, getpid()) : NULL;
    if (self)
        host->own_job = self->job;
    return host;
}
