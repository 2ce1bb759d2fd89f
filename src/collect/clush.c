#include "collect/clush.h"

#include "base/text.h"
#include "model/hostlist.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LINE (128 << 20)
#define OWN_LABEL "clush"
#define EXITED "exited with exit code "
/* For Python to start, and for a gateway to pass a timeout on. */
#define GRACE_SECONDS 15

typedef struct {
    const GfClush *clush;
    char *complaint; /* the last of clush's own */
} Listener;

gboolean gf_clush_takes(const char *host)
{
    return g_ascii_isalnum(*host) && !g_str_equal(host, OWN_LABEL) &&
           host[strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")] == '\0';
}

/* Cuts "LABEL: TEXT" in two, and returns the text. NULL for any other line. */
static char *cut_label(char *line)
{
    char *end = line + strcspn(line, " ");
    if (end == line || *end != ' ' || end[-1] != ':')
        return NULL;
    end[-1] = '\0';
    return end + 1;
}

static void hear_line(Listener *listener, char *line, gboolean is_complaint)
{
    const GfClush *clush = listener->clush;
    g_autofree char *whole = is_complaint ? g_strdup(line) : NULL;
    char *text = cut_label(line);
    if (text && !g_str_equal(line, OWN_LABEL))
        clush->hear(line, is_complaint ? GF_CLUSH_COMPLAINT : GF_CLUSH_OUTPUT, text, clush->data);
    if (!is_complaint)
        return;
    if (*whole)
        gf_replace(&listener->complaint, g_steal_pointer(&whole));

    const char *end = text && g_str_equal(line, OWN_LABEL) ? cut_label(text) : NULL;
    if (end && g_str_has_prefix(end, EXITED)) {
        clush->hear(text, GF_CLUSH_FAILED, end + strlen(EXITED), clush->data);
    } else if (g_strcmp0(end, "command timeout") == 0) {
        g_autoptr(GPtrArray) hosts = gf_hostlist_names(text);
        GF_FOREACH (const char, host, hosts)
            clush->hear(host, GF_CLUSH_TIMED_OUT, "", clush->data);
    }
}

/* Returns FALSE at the end of the stream. The end of a line that is too long is dropped. */
static gboolean read_lines(Listener *listener, int stream, GString *line, gboolean is_complaint)
{
    char buffer[1 << 16];
    ssize_t count = read(stream, buffer, sizeof buffer);
    for (const char *start = buffer, *end = buffer + MAX(count, 0); start < end;) {
        const char *line_end = memchr(start, '\n', (size_t)(end - start));
        if (line->len < MAX_LINE)
            g_string_append_len(line, start, (line_end ? line_end : end) - start);
        if (!line_end)
            break;
        hear_line(listener, line->str, is_complaint);
        g_string_truncate(line, 0);
        start = line_end + 1;
    }
    return count > 0;
}

/*
 * clush tells of timeouts only at its end, so it may be silent for as long as its slow hosts take,
 * a fanout at a time. This allows for a fanout of 16.
 */
static gboolean listen_to(Listener *listener, int output, int complaints)
{
    const GfClush *clush = listener->clush;
    gint64 patience = (gint64)clush->timeout * (2 + clush->hosts->len / 16) + GRACE_SECONDS;
    struct pollfd streams[] = {{output, POLLIN, 0}, {complaints, POLLIN, 0}};
    g_autoptr(GString) output_line = g_string_new(NULL), complaint_line = g_string_new(NULL);
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        if (poll(streams, G_N_ELEMENTS(streams), (int)MIN(patience * 1000, G_MAXINT)) <= 0)
            return FALSE;
        if (streams[0].revents && !read_lines(listener, output, output_line, FALSE))
            streams[0].fd = -1;
        if (streams[1].revents && !read_lines(listener, complaints, complaint_line, TRUE))
            streams[1].fd = -1;
    }
    return TRUE;
}

static GStrv list_words(const GfClush *clush, GError **error)
{
    g_autofree char *script = g_shell_quote(clush->script);
    g_autofree char *remote = g_strconcat("sh -c ", script, NULL);
    g_autofree char *quoted = g_shell_quote(remote);
    g_autofree char *line = g_strdup_printf(
        "clush --nostdin --color=never --hostfile=/dev/stdin --command_timeout=%u %s %s",
        clush->timeout, clush->options ? clush->options : "", quoted);
    GStrv words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, error))
        g_prefix_error(error, "the options for clush: ");
    return words;
}

gboolean gf_clush_run(const GfClush *clush, GError **error)
{
    g_auto(GStrv) words = list_words(clush, error);
    if (!words)
        return FALSE;
    /* A long list of hosts would not fit in an argument. */
    g_autofree char *hosts = gf_hostlist_fold_sorted(clush->hosts);
    GF_AUTOCLOSE int list = memfd_create("hosts", MFD_CLOEXEC);
    if (list < 0 || dprintf(list, "%s\n", hosts) < 0)
        return gf_fail_errno(error, "cannot list the hosts for clush");

    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "PYTHONUNBUFFERED", "1", TRUE);
    GF_AUTOCLOSE int output = -1, complaints = -1;
    GPid pid;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)words, (const char *const *)variables,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, list, -1, -1, NULL, NULL,
            0, &pid, NULL, &output, &complaints, error)) {
        g_prefix_error(error, "clush did not start: ");
        return FALSE;
    }
    Listener listener = {clush, NULL};
    gboolean has_ended = listen_to(&listener, output, complaints);
    g_autofree char *complaint = listener.complaint;
    int status = 0;
    if (!has_ended)
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    if (!has_ended)
        return gf_fail(error, "clush fell silent, and was ended");
    return status == 0 || gf_fail(error, "clush failed: %s", complaint ? complaint : "no reason");
}
