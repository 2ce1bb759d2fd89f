/* gpufenced: sets the mode at boot, passes the log on, scans for trespassers, and makes repairs. */
#include "base/base.h"
#include "fence/drift.h"
#include "fence/scan.h"
#include "fence/site-settings.h"
#include "host/docker.h"
#include "ledger/job-mapping.h"
#include "programs/gpufenced/guard.h"
#include "programs/gpufenced/journal.h"
#include "programs/gpufenced/watcher.h"

#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define EXIT_TROUBLE 2
#define TICK_MS 1000
#define SCAN_MS 2000
/* Among hundreds of jobs a tick is dear, and the next waits until it has been paid for. */
#define PAUSE_PER_COST 100
#define LONGEST_PAUSE (5 * G_TIME_SPAN_SECOND)
/* Docker writes a new container's name a moment after its folder, and starts it soon after. */
#define QUICK_TICK_MS 20
#define QUICK_TICKS 100

typedef struct {
    GMainLoop *loop;
    GfDrift *drift;
    GfGuard *guard;
    GfJournal journal;
    char *complaint; /* the last, so that a lasting fault is reported once */
    int containers;  /* an inotify descriptor */
    guint quick_ticks;
    gint64 tick_due;         /* on the monotonic clock */
    GPtrArray *entries;      /* of the last transaction */
    GfCluster *unknown_jobs; /* what the controller said of the jobs that have no grant */
} Daemon;

static void complain(Daemon *daemon, const GError *error)
{
    if (error && g_strcmp0(error->message, daemon->complaint) != 0)
        gf_journal_say(LOG_ERR, error->message);
    gf_replace(&daemon->complaint, error ? g_strdup(error->message) : NULL);
}

/* Commits and frees the transaction, and then does what may be slow. */
static void finish(Daemon *daemon, GfTransaction *transaction)
{
    g_autoptr(GError) error = NULL;
    GfLedger *ledger = transaction->ledger;
    gf_transaction_commit(transaction, NULL);
    g_autoptr(GPtrArray) events = gf_journal_take(&daemon->journal, ledger);
    gf_ledger_save(ledger, &error);
    if (ledger->state->settings->expected_containers->len > 0) {
        g_autofree char *folder = gf_docker_containers_folder("");
        inotify_add_watch(daemon->containers, folder, IN_CREATE);
    }
    gf_ledger_export_slurm_conf(ledger);
    g_autoptr(GfGuardSettings) guard = g_steal_pointer(&ledger->state->settings->guard);
    g_autoptr(GHashTable) mapping = gf_job_mapping_new(ledger);
    g_ptr_array_extend_and_steal(daemon->entries, g_ptr_array_ref(ledger->entries));
    gf_transaction_free(transaction);
    gf_job_mapping_write(mapping);
    complain(daemon, error);
    gf_guard_tend(daemon->guard, guard);
    gf_journal_print(events);
}

static GfTransaction *open_transaction(Daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    GfTransaction *transaction = gf_transaction_open_again(daemon->entries, &error);
    if (!transaction)
        complain(daemon, error);
    return transaction;
}

static void tick(Daemon *daemon)
{
    GfTransaction *transaction = open_transaction(daemon);
    if (!transaction)
        return;
    gf_drift_inspect(daemon->drift, transaction);
    finish(daemon, transaction);
    gf_drift_ask(daemon->drift);
}

static gboolean on_tick(gpointer data)
{
    Daemon *daemon = data;
    gint64 start = g_get_monotonic_time();
    if (start < daemon->tick_due)
        return G_SOURCE_CONTINUE;
    clock_t before = clock();
    tick(daemon);
    gint64 cost = (clock() - before) * G_USEC_PER_SEC / CLOCKS_PER_SEC;
    daemon->tick_due = start + MIN(cost * PAUSE_PER_COST, LONGEST_PAUSE);
    return G_SOURCE_CONTINUE;
}

static gboolean on_scan(gpointer data)
{
    Daemon *daemon = data;
    if (gf_scan_is_due())
        gf_scan_run(&daemon->unknown_jobs);
    return G_SOURCE_CONTINUE;
}

static gboolean on_quick_tick(gpointer data)
{
    Daemon *daemon = data;
    tick(daemon);
    return --daemon->quick_ticks > 0;
}

static gboolean on_new_container(int descriptor, G_GNUC_UNUSED GIOCondition condition,
                                 gpointer data)
{
    Daemon *daemon = data;
    char events[BUFSIZ];
    if (read(descriptor, events, sizeof events) > 0 && daemon->quick_ticks == 0)
        g_timeout_add(QUICK_TICK_MS, on_quick_tick, daemon);
    daemon->quick_ticks = QUICK_TICKS;
    return G_SOURCE_CONTINUE;
}

/* Sets `is_read` to whether gpufence.conf could be. */
static GfTransaction *open_configured(Daemon *daemon, gboolean *is_read)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GfSiteSettings) site = gf_site_settings_read(&error);
    GfTransaction *transaction = open_transaction(daemon);
    if (transaction && site)
        gf_site_settings_apply(site, transaction->ledger);
    else if (transaction)
        gf_ledger_notice(transaction->ledger, "%s; the former settings stay", error->message);
    *is_read = site != NULL;
    return transaction;
}

static gboolean on_reload(gpointer data)
{
    Daemon *daemon = data;
    gboolean is_read;
    GfTransaction *transaction = open_configured(daemon, &is_read);
    if (transaction && is_read)
        gf_ledger_notice(transaction->ledger, "gpufence.conf was read again");
    if (transaction)
        finish(daemon, transaction);
    return G_SOURCE_CONTINUE;
}

static gboolean on_stop(gpointer data)
{
    tick(data);
    g_main_loop_quit(((Daemon *)data)->loop);
    return G_SOURCE_CONTINUE;
}

static gboolean start(Daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    if (!gf_store_become_daemon(&error)) {
        complain(daemon, error);
        return FALSE;
    }
    gboolean is_read;
    GfTransaction *transaction = open_configured(daemon, &is_read);
    if (!transaction)
        return FALSE;
    const GfState *state = transaction->ledger->state;
    GfMode wanted = state->chosen ? state->wanted : GF_MODE_AUDIT;
    if (!state->chosen)
        gf_mode_parse(state->settings->boot_mode, &wanted);
    gf_transaction_pursue(transaction, wanted);
    g_autofree char *greeting = g_strconcat("version " GF_VERSION " has started; the mode is ",
                                            gf_mode_names[state->mode], NULL);
    finish(daemon, transaction);
    gf_journal_say(LOG_INFO, greeting);
    return TRUE;
}

static gboolean parse_options(char **arguments, gboolean *version, GError **error)
{
    const GOptionEntry entries[] = {
        {"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context,
        "Sets the fence's mode at boot, sends its log to standard error, repairs its records,\n"
        "looks for misused GPUs, and runs the Docker guard. It stays in the foreground.\n"
        "SIGHUP makes it read gpufence.conf again. The fence and containers stay as they\n"
        "are when this ends.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) rest = g_strdupv(arguments);
    if (!g_option_context_parse_strv(context, &rest, error))
        return FALSE;
    if (g_strv_length(rest) > 1)
        return gf_fail(error, "it takes no arguments; `gpufence fence MODE` sets the mode");
    return *version || geteuid() == 0 || gf_fail(error, "it must run as root");
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "");
    if (argc == 1 && g_str_equal(argv[0], GF_WATCHER_NAME) && geteuid() == 0)
        gf_watcher_run();
    g_autoptr(GError) error = NULL;
    gboolean version = FALSE;
    if (!parse_options(argv, &version, &error)) {
        gf_journal_say(LOG_ERR, error->message);
        return EXIT_TROUBLE;
    }
    if (version)
        return puts("gpufenced " GF_VERSION) < 0 ? EXIT_TROUBLE : EXIT_SUCCESS;

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(GfDrift) drift = gf_drift_new();
    g_autoptr(GfGuard) guard = gf_guard_new();
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(gf_entry_free);
    Daemon daemon = {loop, drift, guard, .containers = inotify_init1(IN_CLOEXEC),
                     .entries = entries};
    (void)signal(SIGPIPE, SIG_IGN);
    g_unix_signal_add(SIGHUP, on_reload, &daemon);
    g_unix_signal_add(SIGINT, on_stop, &daemon);
    g_unix_signal_add(SIGTERM, on_stop, &daemon);
    if (!start(&daemon))
        return EXIT_TROUBLE;
    gf_journal_say_ready();
    gf_watcher_start();
    if (daemon.containers >= 0)
        g_unix_fd_add(daemon.containers, G_IO_IN, on_new_container, &daemon);
    g_timeout_add(TICK_MS, on_tick, &daemon);
    g_timeout_add(SCAN_MS, on_scan, &daemon);
    g_main_loop_run(loop);
    gf_job_mapping_write(NULL);
    g_free(daemon.complaint);
    gf_cluster_free(daemon.unknown_jobs);
    return EXIT_SUCCESS;
}
