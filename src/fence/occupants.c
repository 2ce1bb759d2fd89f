#include "fence/occupants.h"

#include "collect/cgroup-tree.h"
#include "collect/process.h"
#include "model/numbers.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

GPtrArray *gf_occupants_read(const char *cgroup)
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

gboolean gf_occupants_have_stepd(const GPtrArray *processes)
{
    GF_FOREACH (const GfProcess, process, processes)
        if (process->uid == 0 && !process->container && g_str_equal(process->command, "slurmstepd"))
            return TRUE;
    return FALSE;
}

gboolean gf_entry_has_step(const GfEntry *entry)
{
    g_autoptr(GPtrArray) processes = gf_occupants_read(entry->cgroup);
    return gf_occupants_have_stepd(processes);
}

/* A task is still a slurmstepd while it waits for its step's hook, which runs there too. */
gboolean gf_cgroup_has_task(const char *cgroup)
{
    g_autoptr(GPtrArray) processes = gf_occupants_read(cgroup);
    GF_FOREACH (const GfProcess, process, processes)
        if (!g_str_equal(process->command, "slurmstepd") &&
            !g_str_has_prefix(process->command, "gpufence-"))
            return TRUE;
    return FALSE;
}

/* Through a descriptor, so that the signal cannot reach a later process with the same pid. */
gboolean gf_occupant_kill(const GfProcess *process)
{
    int handle = (int)syscall(SYS_pidfd_open, (pid_t)process->pid, 0);
    if (handle < 0)
        return FALSE;
    gboolean killed = gf_process_is_alive("", process) &&
                      syscall(SYS_pidfd_send_signal, handle, SIGKILL, NULL, 0) == 0;
    close(handle);
    return killed;
}

gboolean gf_occupants_kill(const char *cgroup)
{
    g_autoptr(GPtrArray) processes = gf_occupants_read(cgroup);
    GF_FOREACH (const GfProcess, process, processes)
        gf_occupant_kill(process);
    return processes->len > 0;
}
