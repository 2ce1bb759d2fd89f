#include "report/fence.h"
#include "base/text.h"
#include "collect/fence-status.h"
#include "conf/slurm/conf-reader.h"
#include "fence/drift.h"
#include "fence/scan.h"
#include "fence/site-settings.h"
#include "fence/survey.h"
#include "fence/sync.h"
#include "fence/transaction.h"
#include "fence/trespassers.h"
#include "fence/trial.h"
#include "host/accounts.h"
#include "programs/gpufence/cli.h"
#include "report/log-summary.h"
#include "report/report.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define KEEP_ACCESS "keep what they have open until they exit: the fence stops only new opens"

static GfTransaction *open_transaction(GError **error)
{
    return gf_transaction_open(error);
}

static void warn(const char *result, const GError *error)
{
    g_autofree char *message = gf_text_printable(error->message);
    g_printerr("gpufence: %s; %s\n", message, result);
}

/* Where there is no fence, looking makes no ledger. Only root sees the pins. */
static gboolean has_fence(void)
{
    return geteuid() == 0 && g_file_test(GF_PINNED_LINK, G_FILE_TEST_EXISTS);
}

gboolean gf_refresh_ledger(GError **error)
{
    g_autoptr(GPtrArray) spooled = geteuid() == 0 ? gf_store_list("spool") : gf_strings_new();
    if (!has_fence() && spooled->len == 0)
        return TRUE;
    g_autoptr(GfTransaction) transaction = open_transaction(error);
    if (transaction)
        gf_transaction_commit(transaction, NULL);
    return transaction != NULL;
}

/* Without the plugin no epilog says that a job has ended, and gpufenced may have gone too. */
static void forget_ended_jobs(void)
{
    g_autoptr(GfLedger) ledger = has_fence() ? gf_ledger_read(NULL) : NULL;
    if (ledger && ledger->entries->len > 0 &&
        (ledger->state->mode == GF_MODE_OFF || !gf_fence_check_ready(ledger, NULL)))
        gf_drift_repair();
}

static int show_status(gboolean json, GError **error)
{
    forget_ended_jobs();
    g_autoptr(GfLedger) ledger = gf_ledger_read(error);
    if (!ledger)
        return GF_EXIT_TROUBLE;
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(gf_ledger_slurm_conf(ledger), NULL);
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
    gf_log_name_users(accounts, events);
    if (json)
        return gf_print_json(
            json_pack("{s:i, s:o}", "schema", GF_JSON_SCHEMA, key, gf_events_json(events)), status,
            error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_events_text(out, events);
    return gf_print_text(out, status, error);
}

static int print_summary(const GPtrArray *events, gboolean json, GError **error)
{
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    gf_log_name_users(accounts, events);
    if (json)
        return gf_print_json(json_pack("{s:i, s:o}", "schema", GF_JSON_SCHEMA, "summary",
                                       gf_log_summary_json(events)),
                             GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_log_summary_text(out, events);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

static void scan(void)
{
    g_autoptr(GfCluster) jobs = NULL;
    if (has_fence())
        gf_scan_run(&jobs);
}

static int show_log(gboolean summary, gboolean json, GError **error)
{
    if (gf_store_find_daemon() == GF_DAEMON_ABSENT)
        scan();
    g_autoptr(GfLedger) ledger = gf_ledger_read(error);
    if (!ledger)
        return GF_EXIT_TROUBLE;
    const GPtrArray *events = gf_ledger_events(ledger);
    return summary ? print_summary(events, json, error)
                   : print_events(events, "events", json, GF_EXIT_CLEAN, error);
}

/* A GfEvent for each process that has a GPU which enforce would not give it. Changes nothing. */
static GPtrArray *list_holders(GfLedger *ledger, GError **error)
{
    g_autoptr(GfKernel) trial = gf_kernel_load(NULL, error);
    if (!trial)
        return NULL;
    gf_survey_machine(ledger->state);
    gf_sync(trial, ledger, GF_MODE_ENFORCE);
    g_autoptr(GfCluster) jobs = NULL;
    g_autoptr(GPtrArray) trespassers = gf_trespassers_find(trial, &jobs);
    if (!trespassers) {
        gf_fail(error, "the kernel would not list the holders of GPUs");
        return NULL;
    }
    GPtrArray *holders = g_ptr_array_new_with_free_func(gf_event_free);
    GF_FOREACH (GfTrespasser, each, trespassers) {
        gboolean may_matter = !each->has_own_gpus || each->activity == GF_ACTIVITY_UNKNOWN;
        if ((each->denied && may_matter) ||
            (each->activity == GF_ACTIVITY_COMPUTES && each->why != GF_WHY_ALLOWED))
            g_ptr_array_add(holders, g_steal_pointer(&each->event));
    }
    return holders;
}

/* Sets `holders`, unless the fence is enforced already. It takes no lock, as it may be slow. */
static gboolean may_enforce(const GfSiteSettings *site, gboolean force, GPtrArray **holders,
                            GError **error)
{
    g_autoptr(GfLedger) ledger = gf_refresh_ledger(error) ? gf_ledger_read(error) : NULL;
    if (!ledger || !gf_fence_check_ready(ledger, error))
        return FALSE;
    if (ledger->state->mode == GF_MODE_ENFORCE)
        return TRUE;
    gf_site_settings_apply(site, ledger);
    if (!(*holders = list_holders(ledger, error)))
        return FALSE;
    return force || (*holders)->len == 0 ||
           gf_fail(error, "the processes above hold GPUs that are not theirs. Under enforce "
                          "they " KEEP_ACCESS ". End them, list them under [holders] in "
                          "gpufence.conf, or use --force");
}

/* The ledger is locked for no longer than this, as a reader of our output may be slow. */
static gboolean change_mode(GfMode mode, const GfSiteSettings *site, GError **error)
{
    g_autoptr(GfTransaction) transaction = open_transaction(error);
    if (!transaction)
        return FALSE;
    GfState *state = transaction->ledger->state;
    g_autoptr(GfState) former = gf_record_copy(&gf_state_type, state);
    g_autoptr(GError) unsaved = NULL;
    if (site)
        gf_site_settings_apply(site, transaction->ledger);
    gboolean changed = gf_transaction_set_mode(transaction, mode, error);
    if (!changed) {
        former->changed = TRUE;
        transaction->ledger->state = g_steal_pointer(&former);
        gf_state_free(state);
    }
    gf_transaction_commit(transaction, &unsaved);
    g_clear_pointer(&transaction, gf_transaction_free);
    if (changed && unsaved)
        warn("the mode is set all the same", unsaved);
    return changed;
}

static int set_mode(GfMode mode, gboolean force, gboolean json, GError **error)
{
    g_autoptr(GPtrArray) holders = NULL;
    g_autoptr(GError) broken = NULL;
    /* A mistake in the file must not stand in the way of lowering the fence. */
    g_autoptr(GfSiteSettings) site =
        gf_site_settings_read(mode == GF_MODE_ENFORCE ? error : &broken);
    gboolean changed =
        (mode != GF_MODE_ENFORCE || (site && may_enforce(site, force, &holders, error))) &&
        change_mode(mode, site, error);
    if (broken)
        warn("the former settings stay", broken);
    gboolean has_holders = holders && holders->len > 0;
    if (has_holders && !(changed && json))
        print_events(holders, "holders", json, GF_EXIT_CLEAN, NULL);
    if (!changed) {
        g_prefix_error(error, "the mode stays as it was: ");
        return GF_EXIT_TROUBLE;
    }
    if (has_holders && !json)
        g_printerr("gpufence: the processes above " KEEP_ACCESS "\n");
    scan();
    return show_status(json, error);
}

/*
 * Prints "ready FOLDER" or "failed REASON", and then the denials so far at each line of input. Only
 * the end of the input ends it, so it cleans up however its caller ends.
 */
static int run_trial(const char *device)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        (void)signal(signals[i], SIG_IGN);
    g_autoptr(GError) error = NULL;
    g_autoptr(GfFenceTrial) trial = gf_fence_trial_start(device, &error);
    if (!trial) {
        dprintf(STDOUT_FILENO, "failed %s\n", error->message);
        return GF_EXIT_FINDINGS;
    }
    dprintf(STDOUT_FILENO, "ready %s\n", gf_fence_trial_folder(trial));
    for (int letter; (letter = getchar()) != EOF;)
        if (letter == '\n')
            dprintf(STDOUT_FILENO, "%u\n", gf_fence_trial_count_denials(trial));
    return GF_EXIT_CLEAN;
}

int gf_command_fence(char **arguments, GError **error)
{
    gboolean json = FALSE, force = FALSE, summary = FALSE;
    g_auto(GStrv) words = NULL;
    g_autofree char *trial = NULL;
    const GOptionEntry entries[] = {
        /* What scripts/gpu-node runs, with a GPU's device file. */
        {"trial", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &trial, NULL, NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Enforce, though others' GPUs are held now",
         NULL},
        {"summary", 0, 0, G_OPTION_ARG_NONE, &summary, "Sum the log up by user and program", NULL},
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
    if (trial)
        return run_trial(trial);

    const char *verb = words && !words[1] ? words[0] : "";
    GfMode mode;
    gboolean sets_mode = gf_mode_parse(verb, &mode), is_status = g_str_equal(verb, "status");
    if (!sets_mode && !is_status && !g_str_equal(verb, "log"))
        gf_fail(error, "fence takes one of enforce, audit, off, status and log");
    else if (summary && (sets_mode || is_status))
        gf_fail(error, "--summary goes with `fence log`");
    else if (!is_status && geteuid() != 0)
        gf_fail(error, "`fence %s` needs root", verb);
    else if (sets_mode)
        return set_mode(mode, force, json, error);
    else if (gf_refresh_ledger(error))
        return is_status ? show_status(json, error) : show_log(summary, json, error);
    return GF_EXIT_TROUBLE;
}
