#include "programs/gpufenced/guard.h"

#include "abi/places.h"
#include "host/programs.h"
#include "ledger/leases.h"
#include "programs/gpufenced/journal.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define DRAFT_SOCKET GF_GUARD_SOCKET ".new"
#define DEFAULT_ACCOUNT "nobody"
#define RETRY_PAUSE (5 * G_TIME_SPAN_SECOND)
#define SWEEP_PAUSE G_TIME_SPAN_MINUTE

typedef struct {
    GPid pid; /* or 0 */
    gint64 started;
    int complaints; /* its standard error */
} Child;

struct GfGuard {
    Child server, sweeper, meter;
    char *metered;   /* the settings that the meter has read */
    char *account;   /* as which the server runs */
    char *complaint; /* the last, so that a lasting fault is reported once */
};

GfGuard *gf_guard_new(void)
{
    GfGuard *guard = g_new0(GfGuard, 1);
    guard->server = guard->sweeper = guard->meter =
        (Child){.started = -SWEEP_PAUSE, .complaints = -1};
    return guard;
}

static void stop(Child *child)
{
    if (child->pid && kill(child->pid, SIGKILL) == 0)
        waitpid(child->pid, NULL, 0);
    gf_close(&child->complaints);
    child->pid = 0;
    child->started = -SWEEP_PAUSE;
}

void gf_guard_free(GfGuard *guard)
{
    if (!guard)
        return;
    stop(&guard->server);
    stop(&guard->sweeper);
    stop(&guard->meter);
    g_free(guard->metered);
    g_free(guard->account);
    g_free(guard->complaint);
    g_free(guard);
}

static void complain(GfGuard *guard, const char *text)
{
    if (g_strcmp0(text, guard->complaint) != 0)
        gf_journal_say(LOG_ERR, text);
    gf_replace(&guard->complaint, g_strdup(text));
}

/* Returns whether it is running. */
static gboolean look_after(GfGuard *guard, Child *child)
{
    int status;
    if (!child->pid || waitpid(child->pid, &status, WNOHANG) == 0)
        return child->pid != 0;
    char text[BUFSIZ] = {0};
    if (child->complaints >= 0)
        g_unix_set_fd_nonblocking(child->complaints, TRUE, NULL);
    if (read(child->complaints, text, sizeof text - 1) > 0)
        complain(guard, g_strchomp(text));
    else if (child == &guard->server)
        gf_journal_say(LOG_ERR, "the Docker guard has died, and will be started again");
    else if (status == 0)
        g_clear_pointer(&guard->complaint, g_free);
    gf_close(&child->complaints);
    child->pid = 0;
    return FALSE;
}

static gboolean has_rested(const Child *child, gint64 pause)
{
    return g_get_monotonic_time() - child->started >= pause;
}

/* `input` may be -1, and `argument` NULL. The meter writes to the journal itself. */
static gboolean start(Child *child, int input, const char *verb, const char *argument,
                      GError **error)
{
    g_autofree char *program = gf_program_find(GF_GUARD_PROGRAM);
    const char *const words[] = {program, verb, argument, NULL};
    if (!program)
        return gf_fail(error, "[docker] engine is set, but " GF_GUARD_PROGRAM
                              " is not installed: it is in the package gpufence-docker, and is "
                              "built where llhttp is present");
    return g_spawn_async_with_pipes_and_fds(
        "/", words, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, input,
        -1, -1, NULL, NULL, 0, &child->pid, NULL, NULL,
        g_str_equal(verb, "meter") ? NULL : &child->complaints, error);
}

/* Made here, so that it is there before slurmd starts; and by a rename, so that it is never not. */
static gboolean start_server(GfGuard *guard, GError **error)
{
    const struct sockaddr_un address = {AF_UNIX, DRAFT_SOCKET};
    GF_AUTOCLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    (void)unlink(DRAFT_SOCKET);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(DRAFT_SOCKET, 0666) != 0 || listen(listener, SOMAXCONN) != 0 ||
        rename(DRAFT_SOCKET, GF_GUARD_SOCKET) != 0)
        return gf_fail_errno(error, "cannot make " GF_GUARD_SOCKET);
    return start(&guard->server, listener, "serve", guard->account, error);
}

static void tend_meter(GfGuard *guard, const GfGuardSettings *settings, GError **error)
{
    char *wanted = settings && settings->engine
                       ? g_strdup_printf("%s %" PRId64 " %" PRId64, settings->engine,
                                         settings->disk_mib, settings->disk_percent)
                       : NULL;
    if (g_strcmp0(wanted, guard->metered) != 0)
        stop(&guard->meter);
    gf_replace(&guard->metered, wanted);
    if (wanted && !look_after(guard, &guard->meter) && has_rested(&guard->meter, RETRY_PAUSE)) {
        guard->meter.started = g_get_monotonic_time();
        start(&guard->meter, -1, "meter", NULL, error);
    }
}

void gf_guard_tend(GfGuard *guard, const GfGuardSettings *settings)
{
    const char *account = !settings || !settings->engine ? NULL
                          : settings->user               ? settings->user
                                                         : DEFAULT_ACCOUNT;
    if (g_strcmp0(account, guard->account) != 0 ||
        (guard->server.pid && access(GF_GUARD_SOCKET, F_OK) != 0))
        stop(&guard->server);
    gf_replace(&guard->account, g_strdup(account));

    g_autoptr(GError) error = NULL;
    if (!account) {
        (void)unlink(GF_GUARD_SOCKET);
    } else if (!look_after(guard, &guard->server) && has_rested(&guard->server, RETRY_PAUSE)) {
        guard->server.started = g_get_monotonic_time();
        start_server(guard, &error);
    }

    if (!error && !look_after(guard, &guard->sweeper) && has_rested(&guard->sweeper, RETRY_PAUSE) &&
        ((account && has_rested(&guard->sweeper, SWEEP_PAUSE)) || gf_leases_any_revoked())) {
        guard->sweeper.started = g_get_monotonic_time();
        start(&guard->sweeper, -1, "sweep", NULL, &error);
    }
    tend_meter(guard, settings, error ? NULL : &error);
    if (error)
        complain(guard, error->message);
}
