#include "report/fence.h"
#include "cli/cli.h"
#include "collect/accounts.h"
#include "collect/collect.h"
#include "collect/fence-status.h"
#include "fence/keeper.h"
#include "model/text.h"
#include "report/report.h"
#include "rules/rules.h"

#include <unistd.h>

static GfKeeper *open_keeper(GError **error)
{
    g_autoptr(GPtrArray) rules = gf_rule_names();
    return gf_keeper_open(rules, error);
}

static void warn(const char *result, const GError *error)
{
    g_autofree char *message = gf_text_printable(error->message);
    g_printerr("gpufence: %s; %s\n", message, result);
}

gboolean gf_refresh_ledger(GError **error)
{
    /* Where there is no fence, looking makes no ledger. Only root sees the pins. */
    if (geteuid() != 0 || !g_file_test(GF_PINNED_LINK, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(GfKeeper) keeper = open_keeper(error);
    if (keeper)
        gf_keeper_commit(keeper, NULL);
    return keeper != NULL;
}

static int show_status(gboolean json, GError **error)
{
    g_autoptr(GfLedger) ledger = gf_ledger_read(error);
    if (!ledger)
        return GF_EXIT_TROUBLE;
    g_autoptr(GfSnapshot) snapshot = gf_collect_files(gf_ledger_slurm_conf(ledger));
    g_autoptr(GfFenceStatus) status = gf_fence_status_read(snapshot);
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (GfEntry, entry, ledger->entries)
        gf_replace(&entry->user, g_strdup(gf_accounts_user(accounts, entry->uid)));
    if (json)
        return gf_print_json(gf_fence_json(status, ledger->entries), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_fence_text(out, status, ledger->entries);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

static int print_events(const GPtrArray *events, const char *key, gboolean json, int status,
                        GError **error)
{
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    gf_accounts_name_events(accounts, events);
    if (json)
        return gf_print_json(
            json_pack("{s:i, s:o}", "schema", GF_JSON_SCHEMA, key, gf_events_json(events)), status,
            error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_events_text(out, events);
    return gf_print_text(out, status, error);
}

static int show_log(gboolean json, GError **error)
{
    g_autoptr(GfLedger) ledger = gf_ledger_read(error);
    return ledger ? print_events(gf_ledger_events(ledger), "events", json, GF_EXIT_CLEAN, error)
                  : GF_EXIT_TROUBLE;
}

/* Sets `losers`, unless the fence is enforced already. */
static gboolean may_enforce(GfKeeper *keeper, gboolean force, GPtrArray **losers, GError **error)
{
    if (!gf_keeper_check_wiring(keeper, error))
        return FALSE;
    if (keeper->ledger->state->mode == GF_MODE_ENFORCE)
        return TRUE;
    if (!(*losers = gf_keeper_list_losers(keeper, error)))
        return FALSE;
    GF_FOREACH (GfEvent, loser, *losers)
        loser->outcome = GF_OUTCOME_HELD;
    return force || (*losers)->len == 0 ||
           gf_fail(error,
                   "the holders above would lose access; end them, list them under [holders] "
                   "in gpufence.conf, or use --force");
}

/* The ledger is locked for no longer than this, as a reader of our output may be slow. */
static gboolean change_mode(GfMode mode, gboolean force, GPtrArray **losers, GError **error)
{
    g_autoptr(GfKeeper) keeper = open_keeper(error);
    if (!keeper)
        return FALSE;
    GfState *state = keeper->ledger->state;
    g_autoptr(GfState) former = gf_record_copy(&gf_state_type, state);
    g_autoptr(GPtrArray) rules = gf_rule_names();
    g_autoptr(GError) broken = NULL, unsaved = NULL;

    /* A mistake in the file must not stand in the way of lowering the fence. */
    gboolean changed =
        (gf_keeper_configure(keeper, rules, mode == GF_MODE_ENFORCE ? error : &broken) || broken) &&
        (mode != GF_MODE_ENFORCE || may_enforce(keeper, force, losers, error)) &&
        gf_keeper_set_mode(keeper, mode, error);
    if (!changed) {
        former->changed = TRUE;
        keeper->ledger->state = g_steal_pointer(&former);
        gf_state_free(state);
    }
    gf_keeper_commit(keeper, &unsaved);
    g_clear_pointer(&keeper, gf_keeper_free);
    if (broken)
        warn("the former settings stay", broken);
    if (changed && unsaved)
        warn("the mode is set all the same", unsaved);
    return changed;
}

static int set_mode(GfMode mode, gboolean force, gboolean json, GError **error)
{
    g_autoptr(GPtrArray) losers = NULL;
    gboolean changed = change_mode(mode, force, &losers, error);
    if (losers && losers->len > 0 && !(changed && json))
        print_events(losers, "holders", json, GF_EXIT_CLEAN, NULL);
    if (!changed)
        g_prefix_error(error, "the mode stays as it was: ");
    return changed ? show_status(json, error) : GF_EXIT_TROUBLE;
}

int gf_command_fence(char **arguments, GError **error)
{
    gboolean json = FALSE, force = FALSE;
    g_auto(GStrv) words = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Enforce, though present holders lose access",
         NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words, NULL,
         "enforce|audit|off|status|log"},
        {0},
    };
    if (!gf_parse_arguments(arguments,
                            "Runs this node's fence.\n\n"
                            "  enforce  a process can open only the GPUs that Slurm gave its job\n"
                            "  audit    deny nothing, and record what would be denied\n"
                            "  off      take the fence down\n"
                            "  status   the mode, the jobs, and any gaps\n"
                            "  log      what was denied, or would have been",
                            entries, NULL, error))
        return GF_EXIT_TROUBLE;

    const char *verb = words && !words[1] ? words[0] : "";
    GfMode mode;
    gboolean sets_mode = gf_mode_parse(verb, &mode), is_status = g_str_equal(verb, "status");
    if (!sets_mode && !is_status && !g_str_equal(verb, "log"))
        gf_fail(error, "fence takes one of enforce, audit, off, status and log");
    else if (!is_status && geteuid() != 0)
        gf_fail(error, "`fence %s` needs root", verb);
    else if (sets_mode)
        return set_mode(mode, force, json, error);
    else if (gf_refresh_ledger(error))
        return is_status ? show_status(json, error) : show_log(json, error);
    return GF_EXIT_TROUBLE;
}
