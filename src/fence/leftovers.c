#include "fence/leftovers.h"

#include "collect/process.h"
#include "fence/occupants.h"
#include "fence/sightings.h"
#include "model/base.h"
#include "model/expected.h"

static void deal_with(GfLedger *ledger, const GfEntry *entry, const GfProcess *process,
                      const char *gpu)
{
    gboolean killed = ledger->state->settings->kill_leftovers && gf_occupant_kill(process);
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
    g_autoptr(GPtrArray) processes = gf_occupants_read(entry->cgroup);
    gboolean is_finishing = gf_occupants_have_stepd(processes), found = FALSE;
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
