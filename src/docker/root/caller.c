#include "docker/root/caller.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/root/imex.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/file.h"
#include "ledger/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

/* Of a line of /proc/PID/limits. */
#define LIMIT_NAME_WIDTH 26

/*
 * From Linux 6.5 this is the very process that connected. Before, its pid may have passed to
 * another, but then only a job of the same user's is accepted.
 */
static int open_peer(int client, pid_t pid)
{
    int handle = -1;
    socklen_t size = sizeof handle;
    if (getsockopt(client, SOL_SOCKET, SO_PEERPIDFD, &handle, &size) != 0 && errno == ENOPROTOOPT)
        return (int)syscall(SYS_pidfd_open, pid, 0);
    return handle;
}

static gboolean is_alive(int handle)
{
    return handle >= 0 && poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, 0) == 0;
}

static gboolean read_groups(int client, GfCaller *caller)
{
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    socklen_t size = NGROUPS_MAX * sizeof *groups;
    if (getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        return FALSE;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        g_ptr_array_add(caller->groups, g_strdup_printf("%u", groups[i]));
    return TRUE;
}

static gboolean read_limits(const char *text, GfCaller *caller)
{
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    for (guint i = 1; i < lines->len && strlen(lines->pdata[i]) > LIMIT_NAME_WIDTH; i++) {
        g_autoptr(GPtrArray) words = gf_text_words((char *)lines->pdata[i] + LIMIT_NAME_WIDTH, " ");
        if (words->len < 2)
            return FALSE;
        g_ptr_array_add(caller->limits, g_ptr_array_steal_index(words, 1));
    }
    return caller->limits->len >= g_strv_length((char **)gf_limit_names);
}

static void note_controllers(const char *cgroups, GfCaller *caller)
{
    static const char *const confining[] = {"cpuset", "memory", "devices"};
    for (size_t i = 0; i < G_N_ELEMENTS(confining); i++) {
        g_autofree char *path = gf_cgroup_find(cgroups, confining[i]);
        if (path && gf_path_is_within(path, caller->cgroup))
            g_ptr_array_add(caller->controllers, g_strdup(confining[i]));
    }
}

static gboolean find_job(GfCaller *caller, GError **error)
{
    g_autoptr(GPtrArray) names = gf_store_list("jobs");
    GF_FOREACH (const char, name, names) {
        g_autoptr(GfEntry) entry = gf_store_read(&gf_entry_type, name, NULL);
        if (!entry || g_strcmp0(entry->cgroup, caller->cgroup) != 0)
            continue;
        if (entry->uid != caller->uid)
            return gf_fail(error, "this process is in another user's job; start one of your own");
        caller->node = g_strdup(entry->node);
        caller->job = entry->job;
        return TRUE;
    }
    return gf_fail(error, "this node has no record of this job's GPUs, so it cannot give them to a "
                          "container; start a new job");
}

GfCaller *gf_caller_identify(int client, GError **error)
{
    g_autoptr(GfCaller) caller = gf_record_new(&gf_caller_type);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    gboolean is_known = getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    GF_AUTOCLOSE int handle = is_known ? open_peer(client, peer.pid) : -1;
    g_autofree char *cgroups = gf_root_read("", "/proc/%d/cgroup", peer.pid);
    g_autofree char *limits = gf_root_read("", "/proc/%d/limits", peer.pid);
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", peer.pid);
    GF_AUTOCLOSE int root = open(root_path, O_PATH | O_CLOEXEC);
    /* While it lives, no other process can have had its pid. */
    if (!cgroups || !is_alive(handle) || !read_limits(limits, caller) ||
        !read_groups(client, caller)) {
        gf_fail(error, "the process that made this connection has gone; connect again");
        return NULL;
    }

    caller->uid = peer.uid;
    caller->gid = peer.gid;
    caller->cgroup = gf_cgroup_find_job(cgroups, gf_cgroups_are_legacy());
    if (!caller->cgroup) {
        gf_fail(error,
                "Docker works only inside a Slurm job; start one, as with `srun --gres=gpu:1 "
                "--pty bash`, and run docker there");
        return NULL;
    }
    note_controllers(cgroups, caller);
    if (!find_job(caller, error))
        return NULL;
    gf_imex_find_channel(caller, root);
    return g_steal_pointer(&caller);
}
