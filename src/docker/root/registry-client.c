#include "docker/root/registry-client.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/root/reach.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/file.h"
#include "host/programs.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "gpufence-registry"
#define OPEN_FOLDERS 16

typedef struct {
    const GfCaller *user;
    char *cgroups; /* the text of /proc/PID/cgroup */
} Destination;

/* In the new process. The user can steer it once it has started, so by then it is in the job. */
static void join_job(gpointer data)
{
    const Destination *to = data;
    g_autoptr(GPtrArray) mounts = gf_cgroups_list_mounts();
    gf_reach_as_root();
    GF_FOREACH (const char, mount, mounts) {
        g_autofree char *name = g_path_get_basename(mount);
        gboolean is_unified = !gf_cgroups_are_legacy() || g_str_equal(name, "unified");
        g_autofree char *path =
            gf_cgroup_find(to->cgroups, is_unified ? NULL : g_strdelimit(name, ",", '\0'));
        /* The service's own view of them is read-only. */
        g_autofree char *members = g_strconcat(GF_NODE_ROOT, mount, path, "/cgroup.procs", NULL);
        if (path && gf_path_is_within(path, to->user->cgroup) && !gf_file_tell_kernel(members, "0"))
            err(EXIT_FAILURE, "cannot join the job's cgroup");
    }
    g_autofree char *joined = gf_root_read("", "/proc/self/cgroup");
    g_autofree char *job = joined ? gf_cgroup_find_job(joined, gf_cgroups_are_legacy()) : NULL;
    if (g_strcmp0(job, to->user->cgroup) != 0 || setsid() < 0)
        errx(EXIT_FAILURE, "the process that made this connection has gone; connect again");
    gf_reach_as_user(to->user);
}

static int remove_file(const char *path, G_GNUC_UNUSED const struct stat *status,
                       G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    (void)remove(path);
    return 0;
}

/* This process stays outside the job, so that the job's end leaves no download behind. */
static gboolean run(const GfCaller *user, gint64 peer, int stream, GError **error)
{
    g_autofree char *program = gf_program_find(PROGRAM);
    g_autofree char *cgroups = gf_root_read("", "/proc/%" PRId64 "/cgroup", peer);
    if (!program)
        return gf_fail(error, PROGRAM " is not installed; tell the administrators");
    gf_reach_as_user(user);
    char folder[] = "/var/tmp/gpufence-registry.XXXXXX";
    if (!mkdtemp(folder))
        return gf_fail_errno(error, "cannot make a folder in /var/tmp");

    const char *const words[] = {program, NULL};
    const char *const environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", NULL};
    GPid pid;
    gboolean is_started = g_spawn_async_with_pipes_and_fds(
        folder, words, environment, G_SPAWN_DO_NOT_REAP_CHILD, join_job,
        &(Destination){user, cgroups ? cgroups : (char *)""}, stream, stream, -1, NULL, NULL, 0,
        &pid, NULL, NULL, NULL, error);
    if (is_started) {
        struct pollfd ends[] = {{.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN},
                                {.fd = stream}};
        if (ends[0].fd >= 0)
            (void)TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1));
        kill(-pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    nftw(folder, remove_file, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return is_started;
}

int gf_registry_client_start(const GfCaller *user, gint64 pid, int stream, GError **error)
{
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    GF_AUTOCLOSE int messages = ends[0], writing = ends[1];
    if (child == 0) {
        (void)signal(SIGCHLD, SIG_DFL);
        dup2(writing, STDERR_FILENO);
        gf_close(&messages);
        g_autoptr(GError) failure = NULL;
        if (!run(user, pid, stream, &failure))
            g_printerr("%s\n", failure->message);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        return gf_steal_descriptor(&messages);
    gf_fail_errno(error, "cannot start " PROGRAM);
    return -1;
}
