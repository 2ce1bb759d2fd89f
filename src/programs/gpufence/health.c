#include "programs/gpufence/cli.h"

#include "base/text.h"
#include "conf/settings-file.h"
#include "ledger/ledger.h"
#include "programs/gpufence/draining.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* Slurm kills a check after 60 s, and NHC a command after 5 s. */
#define SLURM_DEADLINE 50
#define NHC_DEADLINE 4
#define MAX_DEADLINE 3600
#define MAX_TIMEOUT 3
#define SPREAD_PER_SECOND (G_USEC_PER_SEC / 10)

/* Small enough for a pipe to carry in one piece. */
typedef struct {
    int status;
    gboolean is_held;
    char line[PIPE_BUF / 2];
} Outcome;

static GfHealth *look(GfOptions options, GfAsking asking, GError **error)
{
    options.asking = asking;
    g_autoptr(GPtrArray) snapshots = gf_options_collect(&options, error);
    return snapshots ? gf_health_new(snapshots) : NULL;
}

/* All nodes look at once, so only one that seems sick has the controller send all its records. */
static GfHealth *examine(const GfOptions *options, GError **error)
{
    /* slurmd passes on none of its environment. */
    g_autoptr(GfLedger) ledger = gf_ledger_read(NULL);
    if (ledger && gf_ledger_slurm_conf(ledger))
        g_setenv("SLURM_CONF", gf_ledger_slurm_conf(ledger), FALSE);
    g_autoptr(GfHealth) health = look(*options, GF_ASK_OWN_JOBS, error);
    if (health && health->errors->len > health->common->len)
        return look(*options, GF_ASK_ALL, error);
    return g_steal_pointer(&health);
}

static int judge(const GfOptions *options, int deadline, GString *line, gboolean *is_held)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GfHealth) health = examine(options, &error);
    if (!health) {
        g_string_append_printf(line, "could not check: %s", error->message);
        return GF_EXIT_TROUBLE;
    }
    g_autofree char *errors = gf_strings_join(health->errors, ", ");
    g_string_append_printf(line, "%s: ", health->node);
    if (*errors)
        g_string_append_printf(line, "error%s %s", gf_plural(health->errors->len), errors);
    else if (health->doubt)
        g_string_append_printf(line, "could not check: %s", health->doubt);
    else
        g_string_append(line, "no error");
    GF_FOREACH (const char, gap, health->gaps)
        g_string_append_printf(line, "; %s", gap);

    if (health->may_drain && (*errors || !health->doubt) &&
        !gf_draining_tend(health, deadline * SPREAD_PER_SECOND, line, is_held, &error)) {
        g_string_append_printf(line, "; could not drain or resume: %s", error->message);
        return GF_EXIT_TROUBLE;
    }
    return *errors ? GF_EXIT_FINDINGS : health->doubt ? GF_EXIT_TROUBLE : GF_EXIT_CLEAN;
}

static G_GNUC_NORETURN void work(const GfOptions *options, int deadline, int channel)
{
    /* Whoever reads our output waits for all who have it open, and a stuck driver never lets go. */
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    setpgid(0, 0);
    alarm((guint)deadline + 1);

    Outcome outcome = {0};
    g_autoptr(GString) line = g_string_new(NULL);
    outcome.status = judge(options, deadline, line, &outcome.is_held);
    g_strlcpy(outcome.line, line->str, sizeof outcome.line);
    _exit(write(channel, &outcome, sizeof outcome) < 0);
}

/* In a process of its own, which can be left behind wherever it hangs. */
static Outcome judge_in_time(const GfOptions *options, int deadline)
{
    Outcome outcome = {GF_EXIT_TROUBLE, FALSE, "could not check: the check itself failed"};
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, NULL))
        return outcome;
    pid_t worker = fork();
    if (worker == 0)
        work(options, deadline, ends[1]);
    close(ends[1]);
    GF_AUTOCLOSE int channel = ends[0];
    if (worker < 0)
        return outcome;
    Outcome sent;
    if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, deadline * 1000) <= 0) {
        kill(-worker, SIGKILL);
        g_snprintf(outcome.line, sizeof outcome.line, "could not check: no result within %d s",
                   deadline);
    } else if (read(channel, &sent, sizeof sent) == sizeof sent) {
        outcome = sent;
    }
    return outcome;
}

int gf_command_health(char **arguments, GError **error)
{
    g_auto(GfOptions) options = {0};
    gboolean nhc = FALSE;
    int deadline = G_MININT;
    const GOptionEntry entries[] = {
        {"nhc", 0, 0, G_OPTION_ARG_NONE, &nhc,
         "For NHC: exit with 1 while gpufence keeps the node drained, and else with 0", NULL},
        {"deadline", 0, 0, G_OPTION_ARG_INT, &deadline,
         "Give up after this long (default 50, or 4 for NHC)", "SECONDS"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.settings,
         "Read FILE for " GF_SETTINGS_PATH, "FILE"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.paths, NULL, NULL},
        {0},
    };
    if (!gf_parse_arguments(arguments,
                            "Checks this node, and prints one line. With [health] drain = yes, "
                            "drains it on an error,\nand resumes it when the error has gone.",
                            entries, NULL, error))
        return GF_EXIT_TROUBLE;
    if (deadline == G_MININT)
        deadline = nhc ? NHC_DEADLINE : SLURM_DEADLINE;
    if (options.paths || deadline < 1 || deadline > MAX_DEADLINE) {
        gf_fail(error, "health takes no paths, and a --deadline from 1 to %d seconds",
                MAX_DEADLINE);
        return GF_EXIT_TROUBLE;
    }
    options.timeout = CLAMP(deadline / NHC_DEADLINE, 1, MAX_TIMEOUT);
    options.only_gpus = TRUE;

    Outcome outcome = judge_in_time(&options, deadline);
    g_autofree char *printable = gf_text_printable(outcome.line);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "gpufence: %s\n", printable);
    /* NHC drains a node for any other status, and with no limit. */
    return gf_print_text(out, nhc ? outcome.is_held : outcome.status, error);
}
