#include "fence/containers.h"

#include "base/path.h"
#include "fence/job-processes.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/file.h"
#include "ledger/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_SECONDS 1
#define KILL_PATIENCE (5 * G_TIME_SPAN_SECOND)
#define PAUSE (2 * G_TIME_SPAN_MILLISECOND)

/* The lock under which Slurm makes and removes jobs' cgroups. -1 if it cannot be had soon. */
static int lock_as_slurm(const char *mount, const char *job)
{
    g_autofree char *scope = g_path_get_dirname(job);
    g_autofree char *path = g_strconcat(mount, gf_cgroups_are_legacy() ? "" : scope, NULL);
    int lock = open(path, O_RDONLY | O_CLOEXEC);
    if (lock >= 0 && !gf_lock_within(lock, LOCK_SECONDS))
        gf_close(&lock);
    return lock;
}

static gboolean make_below_job(const char *mount, const char *cgroup, GError **error)
{
    g_autofree char *path = g_strconcat(mount, cgroup, NULL);
    return mkdir(path, 0755) == 0 || errno == EEXIST ||
           gf_fail(error, "the container's job has no step running on this node; make a new "
                          "container, in a running step");
}

gboolean gf_container_make_cgroup(const GfLease *lease, GError **error)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    if (!make_below_job(gf_cgroups_job_mount(), cgroup, error))
        return FALSE;
    GF_FOREACH (const char, controller, lease->caller->controllers) {
        g_autofree char *mount = gf_cgroups_mount_of(controller);
        if (!make_below_job(mount, cgroup, error))
            return FALSE;
    }

    /* The runtime would make the rest, but might lose their parents to another container's end. */
    g_autoptr(GPtrArray) mounts = gf_cgroups_list_mounts();
    GF_FOREACH (const char, mount, mounts) {
        g_autofree char *path = g_strconcat(mount, cgroup, NULL);
        int lock = lock_as_slurm(mount, lease->caller->cgroup);
        g_mkdir_with_parents(path, 0755);
        gf_close(&lock);
    }
    return TRUE;
}

static void remove_tree(const char *path)
{
    if (rmdir(path) == 0 || errno != EBUSY)
        return;
    g_autoptr(GPtrArray) names = gf_file_list(path);
    GF_FOREACH (const char, name, names) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    (void)rmdir(path);
}

void gf_container_remove_cgroup(const GfLease *lease)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    g_autoptr(GPtrArray) mounts = gf_cgroups_list_mounts();
    GF_FOREACH (const char, mount, mounts) {
        g_autofree char *own = g_strconcat(mount, cgroup, NULL);
        g_autofree char *job = g_path_get_dirname(own), *user = g_path_get_dirname(job);
        remove_tree(own);
        int lock = lock_as_slurm(mount, lease->caller->cgroup);
        if (lock >= 0 && rmdir(job) == 0 && gf_cgroups_are_legacy())
            (void)rmdir(user);
        gf_close(&lock);
    }
}

int gf_container_open_process(const GfLease *lease, gint64 pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId64, pid), *own = gf_lease_cgroup(lease);
    GF_AUTOCLOSE int process = open(path, O_DIRECTORY | O_CLOEXEC);
    g_autofree char *text = gf_root_read("", "/proc/self/fd/%d/cgroup", process);
    g_autofree char *cgroup =
        text ? gf_cgroup_find(text, gf_cgroups_are_legacy() ? "freezer" : NULL) : NULL;
    return cgroup && gf_path_is_within(cgroup, own) ? gf_steal_descriptor(&process) : -1;
}

/* Returns whether it had any process. */
static gboolean kill_container(const GfLease *lease)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    if (!gf_job_processes_kill(cgroup))
        return FALSE;
    /* Under v1, a paused process must thaw to die. */
    g_autofree char *state =
        g_strconcat(gf_cgroups_job_mount(), cgroup, "/" GF_CONTAINER_LEAF "/freezer.state", NULL);
    gf_file_tell_kernel(state, "THAWED");
    return TRUE;
}

void gf_containers_end(const GPtrArray *leases)
{
    gint64 deadline = g_get_monotonic_time() + KILL_PATIENCE;
    for (gboolean lives = TRUE; lives && g_get_monotonic_time() < deadline;) {
        lives = FALSE;
        GF_FOREACH (const GfLease, lease, leases)
            lives |= kill_container(lease);
        if (lives)
            g_usleep(PAUSE);
    }
    GF_FOREACH (const GfLease, lease, leases)
        gf_container_remove_cgroup(lease);
}
