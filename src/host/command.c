#include "host/command.h"

#include "model/secrets.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void gf_command_result_clear(GfCommandResult *result)
{
    g_free(result->output);
    g_free(result->complaint);
}

char *gf_command_first_complaint(const char *complaints)
{
    const char *start = complaints + strspn(complaints, " \t\r\n");
    char *line = g_strndup(start, strcspn(start, "\r\n"));
    gf_secrets_withhold_in_message(&line);
    return line;
}

gboolean gf_command_run(const char *const *words, char **environment, GfCommandResult *result,
                        GError **error)
{
    if (!g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                      &result->output, &result->complaint, &result->status, error))
        return FALSE;
    gf_replace(&result->complaint, gf_command_first_complaint(result->complaint));
    return TRUE;
}

/* Closes the stream at its end. */
static void read_some(struct pollfd *stream, GString *text)
{
    char buffer[1 << 16];
    ssize_t length = read(stream->fd, buffer, sizeof buffer);
    if (length > 0)
        g_string_append_len(text, buffer, length);
    else if (length == 0 || errno != EINTR)
        gf_close(&stream->fd);
}

gboolean gf_command_run_until(const char *const *words, char **environment, gint64 deadline,
                              GfCommandResult *result, GError **error)
{
    GPid pid;
    struct pollfd streams[] = {{.events = POLLIN}, {.events = POLLIN}};
    if (!g_spawn_async_with_pipes(NULL, (char **)words, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                  NULL, &streams[0].fd, &streams[1].fd, error))
        return FALSE;
    GString *texts[] = {g_string_new(NULL), g_string_new(NULL)};
    while (!result->is_late && (streams[0].fd >= 0 || streams[1].fd >= 0)) {
        gint64 left = gf_divide_up(deadline - g_get_monotonic_time(), G_TIME_SPAN_MILLISECOND);
        int ready = left > 0 ? poll(streams, G_N_ELEMENTS(streams), (int)MIN(left, G_MAXINT)) : 0;
        result->is_late = ready == 0;
        for (size_t i = 0; ready > 0 && i < G_N_ELEMENTS(streams); i++)
            if (streams[i].revents)
                read_some(&streams[i], texts[i]);
    }
    if (result->is_late)
        kill(pid, SIGKILL);
    gf_close(&streams[0].fd);
    gf_close(&streams[1].fd);
    TEMP_FAILURE_RETRY(waitpid(pid, &result->status, 0));
    result->output = g_string_free(texts[0], FALSE);
    result->complaint = g_string_free(texts[1], FALSE);
    gf_replace(&result->complaint, gf_command_first_complaint(result->complaint));
    return TRUE;
}

char *gf_command_output(const char *const *words, char **environment, GError **error)
{
    g_auto(GfCommandResult) result = {0};
    if (!gf_command_run(words, environment, &result, error))
        return NULL;
    if (result.status == 0)
        return g_steal_pointer(&result.output);
    gf_fail(error, "%s failed%s%s", words[0], *result.complaint ? ": " : "", result.complaint);
    return NULL;
}
