#include "fence/leftovers.h"

#include "collect/cgroup-tree.h"
#include "collect/process.h"
#include "fence/sightings.h"
#include "model/base.h"
#include "model/expected.h"
#include "model/numbers.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static GPtrArray *read_processes(const char *cgroup)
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

static gboolean has_stepd(const GPtrArray *processes)
{
    GF_FOREACH (const GfProcess, process, processes)
        if (process->uid == 0 && !process->container && g_str_equal(process->command, "slurmstepd"))
            return TRUE;
    return FALSE;
}

gboolean gf_entry_has_step(const GfEntry *entry)
{
    g_autoptr(GPtrArray) processes = read_processes(entry->cgroup);
    return has_stepd(processes);
}

/* A task is still a slurmstepd while it waits for its step's hook, which runs there too. */
gboolean gf_cgroup_has_task(const char *cgroup)
{
    g_autoptr(GPtrArray) processes = read_processes(cgroup);
    GF_FOREACH (const GfProcess, process, processes)
        if (!g_str_equal(process->command, "slurmstepd") &&
            !g_str_has_prefix(process->command, "gpufence-"))
            return TRUE;
    return FALSE;
}

/* Through a descriptor, so that the signal cannot reach a later process with the same pid. */
static gboolean kill_process(const GfProcess *process)
{
    int handle = (int)syscall(SYS_pidfd_open, (pid_t)process->pid, 0);
    if (handle < 0)
        return FALSE;
    gboolean killed = gf_process_is_alive("", process) &&
                      syscall(SYS_pidfd_send_signal, handle, SIGKILL, NULL, 0) == 0;
    close(handle);
    return killed;
}

static void deal_with(GfLedger *ledger, const GfEntry *entry, const GfProcess *process,
                      const char *gpu)
{
    gboolean killed = ledger->state->settings->kill_leftovers && kill_process(process);
    if (entry->leftovers_reported)
        return;
    g_autoptr(GfEvent) event = gf_event_new(killed ? GF_OUTCOME_KILLED : GF_OUTCOME_LEFTOVER);
    event->uid = process->uid;
    event->pid = process->pid;
    event->command = g_strdup(process->command);
    event->job = entry->job;
    event->gpu = g_strdup(gpu);
    event->text = g_strdup("it has outlived its job");
    gf_ledger_log(ledger, event);
}

/* Returns whether there are any. */
static gboolean deal_with_cgroup(GfLedger *ledger, GfEntry *entry)
{
    g_autoptr(GPtrArray) processes = read_processes(entry->cgroup);
    gboolean is_finishing = has_stepd(processes), found = FALSE;
    GF_FOREACH (const GfProcess, process, processes) {
        /* Under PrologFlags=RunInJob, the epilog itself runs here. */
        if (is_finishing && process->uid == 0 && !process->container)
            continue;
        deal_with(ledger, entry, process, NULL);
        found = TRUE;
    }
    entry->changed |= !entry->leftovers_reported;
    entry->leftovers_reported = TRUE;
    return found;
}

void gf_leftovers_settle(GfLedger *ledger)
{
    for (guint i = ledger->entries->len; i-- > 0;) {
        GfEntry *entry = ledger->entries->pdata[i];
        if (!gf_entry_has_ended(entry))
            continue;
        /* If its end cannot be stored, the file would go on granting its GPUs. */
        if (!deal_with_cgroup(ledger, entry) ||
            (entry->changed && !gf_ledger_write_entry(entry, NULL)))
            gf_ledger_retire(ledger, entry);
    }
}

static gboolean user_still_has(const GfLedger *ledger, gint64 uid, const char *gpu)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->uid == uid && !gf_entry_has_ended(entry) && gf_entry_has_gpu(entry, gpu))
            return TRUE;
    return FALSE;
}

void gf_leftovers_find_escaped(const GfKernel *kernel, GfLedger *ledger, const GfEntry *ended)
{
    g_autoptr(GPtrArray) holders = gf_sightings_scan(kernel, ledger);
    if (!holders || ended->uid == 0)
        return;
    GF_FOREACH (const GfEvent, holder, holders) {
        if (holder->uid != ended->uid || !gf_entry_has_gpu(ended, holder->gpu) ||
            user_still_has(ledger, holder->uid, holder->gpu))
            continue;
        g_autoptr(GfProcess) process = gf_process_read(&gf_process_reader_bare, holder->pid);
        if (process && process->uid == ended->uid && process->place != GF_PLACE_JOB &&
            !gf_expected_name(process->installed ? process->executable : NULL))
            deal_with(ledger, ended, process, holder->gpu);
    }
}
