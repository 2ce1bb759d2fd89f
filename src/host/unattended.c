#include "host/unattended.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TEXT (128 << 20)
#define TICK_MILLISECONDS 100
/* For srun to take its job out of the queue. */
#define GRACE (5 * G_TIME_SPAN_SECOND)
#define SIGNALLED 128

void gf_unattended_clear(GfUnattended *result)
{
    if (result->output)
        g_string_free(result->output, TRUE);
    if (result->complaints)
        g_string_free(result->complaints, TRUE);
}

static void leave_terminal(gpointer parent)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != *(const pid_t *)parent)
        _exit(1);
}

/* Returns whether there was anything. A stream that has ended is set to -1. */
static gboolean read_some(struct pollfd streams[2], GfUnattended *result, int milliseconds)
{
    if (poll(streams, 2, milliseconds) <= 0)
        return FALSE;
    GString *texts[] = {result->output, result->complaints};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!streams[i].revents)
            continue;
        char buffer[1 << 16];
        ssize_t count = read(streams[i].fd, buffer, sizeof buffer);
        if (count <= 0)
            streams[i].fd = -1;
        else if (texts[i]->len < MAX_TEXT)
            g_string_append_len(texts[i], buffer, count);
    }
    return TRUE;
}

/* Goes by the command's own end, as ssh may leave a master behind that keeps the streams open. */
static gboolean await(GPid pid, struct pollfd streams[2], GfUnattended *result, GTimeSpan patience)
{
    gint64 deadline = g_get_monotonic_time() + patience;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline)
            return FALSE;
        gboolean is_ending = streams[0].fd < 0 && streams[1].fd < 0;
        read_some(streams, result, is_ending ? TICK_MILLISECONDS / 10 : TICK_MILLISECONDS);
    }
    result->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    for (gint64 end = g_get_monotonic_time() + GRACE; g_get_monotonic_time() < end;)
        if (!read_some(streams, result, 0))
            break;
    return TRUE;
}

gboolean gf_unattended_run(const char *const *words, char **environment, guint seconds,
                           GfUnattended *result, GError **error)
{
    *result = (GfUnattended){g_string_new(NULL), g_string_new(NULL), GF_UNKNOWN, FALSE};
    GF_AUTOCLOSE int output = -1, complaints = -1;
    GPid pid, own = getpid();
    if (!g_spawn_async_with_pipes(NULL, (char **)words, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, leave_terminal,
                                  &own, &pid, NULL, &output, &complaints, error))
        return FALSE;
    struct pollfd streams[] = {{output, POLLIN, 0}, {complaints, POLLIN, 0}};
    if (await(pid, streams, result, seconds * G_TIME_SPAN_SECOND))
        return TRUE;
    result->is_late = TRUE;
    kill(-pid, SIGTERM);
    if (!await(pid, streams, result, GRACE)) {
        kill(-pid, SIGKILL);
        await(pid, streams, result, GRACE);
    }
    return TRUE;
}
