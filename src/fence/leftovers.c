#include "fence/leftovers.h"

#include "base/base.h"
#include "fence/grants.h"
#include "fence/job-processes.h"
#include "fence/trespassers.h"
#include "host/accounts.h"
#include "host/gpu/usage.h"
#include "host/steps.h"
#include "ledger/seen-trespassers.h"
#include "ledger/spool.h"

#define EXIT_PATIENCE (5 * G_TIME_SPAN_SECOND)

gboolean gf_leftover_must_go(const GfState *state, GfActivity activity)
{
    const GfSettings *settings = state->settings;
    return settings && (settings->kill_leftovers ||
                        (settings->kill_computing_leftovers && state->mode == GF_MODE_ENFORCE &&
                         activity == GF_ACTIVITY_COMPUTES));
}

static GfEvent *event_of(GfOutcome outcome, gint64 job, const GfProcess *process, const char *gpu)
{
    GfEvent *event = gf_event_new(outcome);
    event->uid = process->uid;
    event->pid = process->pid;
    event->command = g_strdup(process->command);
    event->job = job;
    event->gpu = g_strdup(gpu);
    return event;
}

GfEvent *gf_leftover_event(const GfEntry *ended, const GfProcess *process, const char *gpu,
                           gboolean killed)
{
    GfEvent *event =
        event_of(killed ? GF_OUTCOME_KILLED : GF_OUTCOME_LEFTOVER, ended->job, process, gpu);
    event->text = g_strdup("it has outlived its job");
    return event;
}

gboolean gf_leftovers_are_a_new_run(const GfEntry *ended)
{
    return gf_entry_has_step(ended) && gf_steps_have_unmarked_task(ended->cgroup);
}

static GPtrArray *list_leftovers(const GfEntry *ended)
{
    GPtrArray *processes = gf_job_processes_read(ended->cgroup);
    if (processes->len == 0 || !gf_entry_has_step(ended))
        return processes;
    if (gf_steps_have_unmarked_task(ended->cgroup))
        g_ptr_array_set_size(processes, 0);
    /* The extern step is still finishing, or a new run is about to start. */
    for (guint i = processes->len; i-- > 0;) {
        const GfProcess *process = processes->pdata[i];
        if ((process->uid == 0 && !process->container) || !gf_process_is_task(process))
            g_ptr_array_remove_index(processes, i);
    }
    return processes;
}

/* The GPU on which it is seen computing, or NULL. */
static const char *find_busy_gpu(const GfProcess *process)
{
    GF_FOREACH (const GfHold, hold, process->holds)
        if (hold->activity == GF_ACTIVITY_COMPUTES)
            return hold->device;
    return NULL;
}

void gf_leftovers_clear(const GfEntry *ended)
{
    g_autoptr(GPtrArray) leftovers = list_leftovers(ended), dying = g_ptr_array_new();
    g_autoptr(GfState) state = leftovers->len > 0 ? gf_state_read(NULL) : NULL;
    if (!state)
        return;
    g_autoptr(GfMachine) machine = gf_cards_to_machine(state->cards);
    g_ptr_array_extend_and_steal(machine->holders, g_steal_pointer(&leftovers));
    GF_FOREACH (GfProcess, process, machine->holders) {
        GF_FOREACH (const GfCard, card, ended->cards) {
            GfHold *hold = gf_record_append(process->holds, &gf_hold_type);
            hold->device = g_strdup(card->gpu->device);
        }
    }
    gf_usage_read(machine, GF_DRIVER_PATIENCE, NULL);

    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (GfProcess, process, machine->holders) {
        const char *gpu = find_busy_gpu(process);
        if (gf_leftover_must_go(state, gpu ? GF_ACTIVITY_COMPUTES : GF_ACTIVITY_UNKNOWN) &&
            gf_job_process_kill(process)) {
            g_autoptr(GfEvent) event = gf_leftover_event(ended, process, gpu, TRUE);
            gf_spool_add(event);
            g_ptr_array_add(dying, process);
            continue;
        }
        GF_FOREACH (const GfHold, hold, process->holds) {
            if (hold->activity != GF_ACTIVITY_COMPUTES)
                continue;
            g_autoptr(GfEvent) user = event_of(GF_OUTCOME_HELD, ended->job, process, hold->device);
            user->text = gf_trespass_describe(GF_WHY_JOB_ENDED, hold->activity);
            user->user = g_strdup(gf_accounts_user(accounts, user->uid));
            gf_seen_trespassers_add(user);
        }
    }
    gint64 deadline = g_get_monotonic_time() + EXIT_PATIENCE;
    GF_FOREACH (const GfProcess, process, dying)
        gf_job_process_await(process, deadline);
}

/* Returns whether there are any. */
static gboolean report(GfLedger *ledger, GfEntry *ended)
{
    g_autoptr(GPtrArray) leftovers = list_leftovers(ended);
    GF_FOREACH (const GfProcess, process, leftovers) {
        gboolean killed =
            gf_leftover_must_go(ledger->state, GF_ACTIVITY_UNKNOWN) && gf_job_process_kill(process);
        g_autoptr(GfEvent) event = gf_leftover_event(ended, process, NULL, killed);
        if (!ended->leftovers_reported)
            gf_ledger_log(ledger, event);
    }
    ended->changed |= !ended->leftovers_reported;
    ended->leftovers_reported = TRUE;
    return leftovers->len > 0;
}

void gf_leftovers_settle(const GfKernel *kernel, GfLedger *ledger)
{
    guint before = ledger->entries->len;
    for (guint i = before; i-- > 0;) {
        GfEntry *entry = ledger->entries->pdata[i];
        if (!gf_entry_has_ended(entry) || !gf_ledger_claim(ledger, entry))
            continue;
        /* If its end cannot be stored, the file would go on granting its GPUs. */
        if (!report(ledger, entry) || (entry->changed && !gf_entry_write(entry, NULL))) {
            gf_grant_delete(kernel, entry);
            gf_ledger_retire(ledger, entry);
        }
    }
    if (ledger->entries->len < before)
        gf_entries_prune();
}
