#include "fence/transaction.h"

#include "base/base.h"
#include "conf/readiness.h"
#include "conf/slurm/conf-reader.h"
#include "fence/leftovers.h"
#include "fence/other-holders.h"
#include "fence/sightings.h"
#include "fence/site-settings.h"
#include "fence/survey.h"
#include "fence/sync.h"
#include "fence/tables.h"
#include "ledger/spool.h"

/* Even when it is off, the fence stays round the jobs that were numbered behind it. */
static gboolean has_fenced_job(const GfLedger *ledger)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->standing == GF_STANDING_FENCED && !gf_entry_has_ended(entry))
            return TRUE;
    return FALSE;
}

static gboolean is_needed(const GfLedger *ledger)
{
    return ledger->state->mode != GF_MODE_OFF || has_fenced_job(ledger);
}

static gboolean raise_fence(GfTransaction *transaction, GfMode mode, GError **error)
{
    g_autoptr(GfKernel) kernel = gf_kernel_load(transaction->kernel, error);
    if (!kernel)
        return FALSE;
    /* New maps are filled first. Those in use wait for the commit, in case this fails. */
    if (!transaction->kernel)
        gf_sync(kernel, transaction->ledger, mode);
    if (!gf_kernel_attach(kernel, error))
        return FALSE;
    gf_kernel_free(transaction->kernel);
    transaction->kernel = g_steal_pointer(&kernel);
    return TRUE;
}

static void raise_again(GfTransaction *transaction)
{
    g_autoptr(GError) error = NULL;
    gf_ledger_stop_watching(transaction->ledger);
    if (raise_fence(transaction, transaction->ledger->state->mode, &error))
        gf_ledger_notice(transaction->ledger, "the fence had been detached, and is up again");
    else if (transaction->ledger->state->mode != GF_MODE_OFF)
        gf_transaction_fall_back(transaction, GF_MODE_OFF, error->message);
}

static GfTransaction *open_transaction(gboolean waits, GPtrArray *former, GError **error)
{
    g_autoptr(GError) broken = NULL;
    g_autoptr(GfState) stored = gf_state_read(NULL);
    g_autoptr(GfSiteSettings) site =
        stored && stored->settings ? NULL : gf_site_settings_read(&broken);
    int lock = gf_store_lock_node(waits, error);
    GfLedger *ledger = lock < 0 ? NULL : gf_ledger_load(lock, former, error);
    if (!ledger)
        return NULL;
    GfTransaction *transaction = g_new(GfTransaction, 1);
    *transaction = (GfTransaction){ledger, gf_kernel_open()};

    if (!ledger->state->settings && site) {
        gf_site_settings_apply(site, ledger);
    } else if (!ledger->state->settings) {
        ledger->state->settings = gf_record_new(&gf_settings_type);
        ledger->state->changed = TRUE;
        gf_ledger_notice(ledger, "%s; the defaults apply",
                         broken ? broken->message : "the settings were lost");
    }
    gf_survey_machine(ledger->state);
    g_autoptr(GPtrArray) spooled = gf_spool_take();
    GF_FOREACH (const GfEvent, event, spooled)
        gf_ledger_log(ledger, event);
    if (transaction->kernel) {
        gf_sync_recover(transaction->kernel, ledger);
        gf_sightings_collect(transaction->kernel, ledger);
    } else if (is_needed(ledger)) {
        raise_again(transaction);
    }
    return transaction;
}

GfTransaction *gf_transaction_open(GError **error)
{
    return open_transaction(TRUE, NULL, error);
}

GfTransaction *gf_transaction_open_again(GPtrArray *former, GError **error)
{
    return open_transaction(TRUE, former, error);
}

GfTransaction *gf_transaction_try(void)
{
    return open_transaction(FALSE, NULL, NULL);
}

static void report_unfenced_jobs(GfLedger *ledger)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (entry->standing != GF_STANDING_UNFENCED || entry->unfenced_reported ||
            gf_entry_has_ended(entry) || !gf_ledger_claim(ledger, entry))
            continue;
        gf_ledger_notice(ledger,
                         "job %" PRId64 " is not fenced until it ends: its GPUs were numbered "
                         "without the fence",
                         entry->job);
        entry->unfenced_reported = entry->changed = TRUE;
    }
}

/* A hook may have fenced a job since the ledger was read. From the sync on, none will. */
static void detach_if_unused(GfTransaction *transaction)
{
    g_autoptr(GfLedger) present = gf_ledger_read(NULL);
    if (!present || has_fenced_job(present))
        return;
    gf_kernel_detach();
    g_clear_pointer(&transaction->kernel, gf_kernel_free);
}

gboolean gf_transaction_commit(GfTransaction *transaction, GError **error)
{
    GfLedger *ledger = transaction->ledger;
    gf_other_holders_add_sharers(ledger);
    if (ledger->state->mode == GF_MODE_ENFORCE)
        report_unfenced_jobs(ledger);
    gf_leftovers_settle(transaction->kernel, ledger);
    if (transaction->kernel)
        gf_sync(transaction->kernel, ledger, ledger->state->mode);
    gboolean saved = gf_ledger_save(ledger, error);
    if (transaction->kernel && !is_needed(ledger))
        detach_if_unused(transaction);
    return saved;
}

void gf_transaction_free(GfTransaction *transaction)
{
    if (!transaction)
        return;
    gf_kernel_free(transaction->kernel);
    gf_ledger_free(transaction->ledger);
    g_free(transaction);
}

gboolean gf_fence_check_ready(const GfLedger *ledger, GError **error)
{
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(gf_ledger_slurm_conf(ledger), NULL);
    return gf_readiness_check(snapshot, error);
}

gboolean gf_transaction_set_mode(GfTransaction *transaction, GfMode mode, GError **error)
{
    GfLedger *ledger = transaction->ledger;
    GfState *state = ledger->state;
    state->pid_namespace = gf_own_pid_namespace();
    if (mode != GF_MODE_OFF && !raise_fence(transaction, mode, error))
        return FALSE;
    if (mode == GF_MODE_OFF)
        gf_ledger_stop_watching(ledger);
    if (mode != state->mode)
        gf_ledger_notice(ledger, "the mode is now %s", gf_mode_names[mode]);
    state->mode = state->wanted = mode;
    state->chosen = state->changed = TRUE;
    g_clear_pointer(&state->hindrance, g_free);
    return TRUE;
}

void gf_transaction_fall_back(GfTransaction *transaction, GfMode mode, const char *cause)
{
    GfState *state = transaction->ledger->state;
    state->mode = MIN(state->mode, mode);
    state->chosen = state->changed = TRUE;
    gf_replace(&state->hindrance, g_strdup(cause));
    gf_ledger_notice(transaction->ledger, "the mode is %s, not %s: %s", gf_mode_names[state->mode],
                     gf_mode_names[state->wanted], cause);
}

void gf_transaction_pursue(GfTransaction *transaction, GfMode wanted)
{
    GfState *state = transaction->ledger->state;
    g_autoptr(GError) not_ready = NULL, refused = NULL;
    gboolean is_safe = wanted != GF_MODE_ENFORCE || state->mode == GF_MODE_ENFORCE ||
                       gf_fence_check_ready(transaction->ledger, &not_ready);
    gf_transaction_set_mode(transaction, is_safe ? wanted : GF_MODE_AUDIT, &refused);
    state->wanted = wanted;
    if (refused && state->mode == wanted)
        gf_ledger_notice(transaction->ledger, "the former program stays: %s", refused->message);
    else if (refused || not_ready)
        gf_transaction_fall_back(transaction, state->mode,
                                 (refused ? refused : not_ready)->message);
}
