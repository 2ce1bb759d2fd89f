#include "fence/keeper.h"

#include "collect/collect.h"
#include "collect/settings-file.h"
#include "collect/wiring.h"
#include "fence/leftovers.h"
#include "fence/sightings.h"
#include "fence/survey.h"
#include "fence/sync.h"
#include "fence/visitors.h"
#include "model/base.h"
#include "model/text.h"

#include <inttypes.h>
#include <pwd.h>

gboolean gf_keeper_configure(GfKeeper *keeper, const GPtrArray *rules, GError **error)
{
    GfState *state = keeper->ledger->state;
    GfSettings *settings = gf_settings_read_usual("", rules, error);
    if (!settings)
        return FALSE;
    gf_settings_free(state->settings);
    state->settings = settings;
    state->changed = TRUE;

    g_ptr_array_set_size(state->uids, 0);
    GF_FOREACH (const char, name, settings->expected_users) {
        const struct passwd *user = getpwnam(name);
        gint64 uid = user ? user->pw_uid : gf_text_number(name);
        if (uid == GF_UNKNOWN)
            gf_ledger_notice(keeper->ledger, "[holders] users lists %s, who has no account here",
                             name);
        else
            g_ptr_array_add(state->uids, g_strdup_printf("%" PRId64, uid));
    }
    return TRUE;
}

/* Even when it is off, the fence stays round the jobs that were numbered behind it. */
static gboolean is_needed(const GfLedger *ledger)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->standing == GF_STANDING_FENCED && !gf_entry_has_ended(entry))
            return TRUE;
    return ledger->state->mode != GF_MODE_OFF;
}

static void stop_watching(GfLedger *ledger)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        entry->changed |= entry->watched;
        entry->watched = FALSE;
    }
}

static gboolean raise_fence(GfKeeper *keeper, GfMode mode, GError **error)
{
    g_autoptr(GfKernel) kernel = gf_kernel_load(keeper->kernel, error);
    if (!kernel)
        return FALSE;
    /* New maps are filled first. Those in use wait for the commit, in case this fails. */
    if (!keeper->kernel)
        gf_sync(kernel, keeper->ledger, mode);
    if (!gf_kernel_attach(kernel, error))
        return FALSE;
    gf_kernel_free(keeper->kernel);
    keeper->kernel = g_steal_pointer(&kernel);
    return TRUE;
}

static void raise_again(GfKeeper *keeper)
{
    g_autoptr(GError) error = NULL;
    stop_watching(keeper->ledger);
    if (raise_fence(keeper, keeper->ledger->state->mode, &error))
        gf_ledger_notice(keeper->ledger, "the fence had been detached, and is up again");
    else if (keeper->ledger->state->mode != GF_MODE_OFF)
        gf_keeper_fall_back(keeper, GF_MODE_OFF, error->message);
}

GfKeeper *gf_keeper_open(const GPtrArray *rules, GError **error)
{
    int lock = gf_store_lock(error);
    return lock < 0 ? NULL : gf_keeper_open_locked(lock, rules, error);
}

GfKeeper *gf_keeper_open_locked(int lock, const GPtrArray *rules, GError **error)
{
    GfLedger *ledger = gf_ledger_load(lock, error);
    if (!ledger)
        return NULL;
    GfKeeper *keeper = g_new(GfKeeper, 1);
    *keeper = (GfKeeper){ledger, gf_kernel_open()};

    g_autoptr(GError) broken = NULL;
    if (!ledger->state->settings && !gf_keeper_configure(keeper, rules, &broken)) {
        ledger->state->settings = gf_record_new(&gf_settings_type);
        ledger->state->changed = TRUE;
        gf_ledger_notice(ledger, "%s; the defaults apply", broken->message);
    }
    gf_survey_machine(ledger->state);
    if (keeper->kernel) {
        gf_sync_recover(keeper->kernel, ledger);
        gf_sightings_collect(keeper->kernel, ledger);
    } else if (is_needed(ledger)) {
        raise_again(keeper);
    }
    return keeper;
}

gboolean gf_keeper_commit(GfKeeper *keeper, GError **error)
{
    GfLedger *ledger = keeper->ledger;
    gf_leftovers_settle(ledger);
    if (keeper->kernel && is_needed(ledger)) {
        gf_sync(keeper->kernel, ledger, ledger->state->mode);
    } else if (keeper->kernel) {
        gf_kernel_detach();
        g_clear_pointer(&keeper->kernel, gf_kernel_free);
    }
    return gf_ledger_save(ledger, error);
}

void gf_keeper_free(GfKeeper *keeper)
{
    if (!keeper)
        return;
    gf_kernel_free(keeper->kernel);
    gf_ledger_free(keeper->ledger);
    g_free(keeper);
}

gboolean gf_keeper_check_wiring(const GfKeeper *keeper, GError **error)
{
    g_autoptr(GfSnapshot) snapshot = gf_collect_files(gf_ledger_slurm_conf(keeper->ledger));
    return gf_wiring_check(snapshot, error);
}

GPtrArray *gf_keeper_list_losers(GfKeeper *keeper, GError **error)
{
    g_autoptr(GfKernel) trial = gf_kernel_load(NULL, error);
    if (!trial)
        return NULL;
    gf_sync(trial, keeper->ledger, GF_MODE_ENFORCE);
    GPtrArray *holders = gf_sightings_scan(trial, keeper->ledger);
    if (!holders) {
        gf_fail(error, "the kernel would not list the holders of GPUs");
        return NULL;
    }
    for (guint i = holders->len; i-- > 0;)
        if (((const GfEvent *)holders->pdata[i])->outcome != GF_OUTCOME_DENIED)
            g_ptr_array_remove_index(holders, i);
    return holders;
}

gboolean gf_keeper_set_mode(GfKeeper *keeper, GfMode mode, GError **error)
{
    GfLedger *ledger = keeper->ledger;
    GfState *state = ledger->state;
    if (mode != GF_MODE_OFF && !raise_fence(keeper, mode, error))
        return FALSE;
    if (mode == GF_MODE_OFF)
        stop_watching(ledger);
    else if (state->mode == GF_MODE_OFF)
        gf_visitors_add_holders(keeper->kernel, ledger, NULL);
    if (mode != state->mode)
        gf_ledger_notice(ledger, "the mode is now %s", gf_mode_names[mode]);
    state->mode = state->wanted = mode;
    state->chosen = state->changed = TRUE;
    g_clear_pointer(&state->hindrance, g_free);
    return TRUE;
}

void gf_keeper_fall_back(GfKeeper *keeper, GfMode mode, const char *cause)
{
    GfState *state = keeper->ledger->state;
    state->mode = MIN(state->mode, mode);
    state->chosen = state->changed = TRUE;
    gf_replace(&state->hindrance, g_strdup(cause));
    gf_ledger_notice(keeper->ledger, "the mode is %s, not %s: %s", gf_mode_names[state->mode],
                     gf_mode_names[state->wanted], cause);
}

void gf_keeper_pursue(GfKeeper *keeper, GfMode wanted)
{
    GfState *state = keeper->ledger->state;
    g_autoptr(GError) unwired = NULL, refused = NULL;
    gboolean is_safe = wanted != GF_MODE_ENFORCE || state->mode == GF_MODE_ENFORCE ||
                       gf_keeper_check_wiring(keeper, &unwired);
    gf_keeper_set_mode(keeper, is_safe ? wanted : GF_MODE_AUDIT, &refused);
    state->wanted = wanted;
    if (refused && state->mode == wanted)
        gf_ledger_notice(keeper->ledger, "the former program stays: %s", refused->message);
    else if (refused || unwired)
        gf_keeper_fall_back(keeper, state->mode, (refused ? refused : unwired)->message);
}
