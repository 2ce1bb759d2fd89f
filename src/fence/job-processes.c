#include "fence/job-processes.h"

#include "base/numbers.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

GPtrArray *gf_job_processes_read(const char *cgroup)
{
    GPtrArray *processes = g_ptr_array_new_with_free_func(gf_process_free);
    g_autoptr(GArray) pids = cgroup ? gf_cgroups_list_pids(cgroup) : gf_numbers_new();
    for (guint i = 0; i < pids->len; i++) {
        GfProcess *process = gf_process_read(&gf_process_reader_bare, gf_numbers_at(pids, i));
        /* The pid may have passed to a process elsewhere. */
        if (process && process->place == GF_PLACE_JOB)
            g_ptr_array_add(processes, process);
        else
            gf_process_free(process);
    }
    return processes;
}

/* It looks at little more than each name, as a job may have thousands of processes. */
gboolean gf_entry_has_step(const GfEntry *entry)
{
    g_autoptr(GArray) pids = entry->cgroup ? gf_cgroups_list_pids(entry->cgroup) : gf_numbers_new();
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *name = gf_root_read("", "/proc/%" PRId64 "/comm", gf_numbers_at(pids, i));
        g_autoptr(GfProcess) process =
            g_strcmp0(name, "slurmstepd") == 0
                ? gf_process_read(&gf_process_reader_bare, gf_numbers_at(pids, i))
                : NULL;
        if (process && process->place == GF_PLACE_JOB && process->uid == 0 && !process->container)
            return TRUE;
    }
    return FALSE;
}

gboolean gf_entry_is_running(const GfEntry *entry)
{
    return !gf_entry_has_ended(entry) && gf_entry_has_step(entry);
}

gboolean gf_job_processes_can_signal(GError **error)
{
    GF_AUTOCLOSE int handle = (int)syscall(SYS_pidfd_open, getpid(), 0);
    return handle >= 0 ||
           gf_fail_errno(error,
                         "processes cannot be ended safely without pidfd_open(), of Linux 5.3");
}

/* Through a descriptor, so that the signal cannot reach a later process with the same pid. */
gboolean gf_job_process_signal(const GfProcess *process, int number)
{
    int handle = (int)syscall(SYS_pidfd_open, (pid_t)process->pid, 0);
    if (handle < 0)
        return FALSE;
    gboolean sent = gf_process_is_alive("", process) &&
                    syscall(SYS_pidfd_send_signal, handle, number, NULL, 0) == 0;
    close(handle);
    return sent;
}

gboolean gf_job_process_kill(const GfProcess *process)
{
    return gf_job_process_signal(process, SIGKILL);
}

gboolean gf_job_process_await(const GfProcess *process, gint64 deadline)
{
    GF_AUTOCLOSE int handle = (int)syscall(SYS_pidfd_open, (pid_t)process->pid, 0);
    gint64 left = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    return !gf_process_is_alive("", process) ||
           (handle >= 0 &&
            poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, (int)MAX(left, 0)) > 0);
}

gboolean gf_job_processes_kill(const char *cgroup)
{
    g_autoptr(GPtrArray) processes = gf_job_processes_read(cgroup);
    GF_FOREACH (const GfProcess, process, processes)
        gf_job_process_kill(process);
    return processes->len > 0;
}
