#include "programs/submit/dynamic-nodes.h"

#include "programs/plugin/spawn.h"
#include "programs/submit/slurmctld.h"

#include <errno.h>
#include <glib-unix.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HELPER "gpufence-slurm"
#define TIMEOUT "600"
#define SECONDS_BETWEEN_STARTS 5

static struct {
    GString *received; /* NULL unless the helper runs */
    int reports;       /* its output */
    gint64 next_start;
} watch;

/* GLib detaches the helper, so slurmctld has no child of ours to reap. */
static void start(void)
{
    gint64 now = g_get_monotonic_time();
    if (now < watch.next_start)
        return;
    watch.next_start = now + SECONDS_BETWEEN_STARTS * G_TIME_SPAN_SECOND;
    char path[PATH_MAX];
    gf_spawn_find(HELPER, path, sizeof path);
    const char *words[] = {path, TIMEOUT, slurm_conf.slurm_conf, "watch-nodes", NULL};
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                                  NULL, NULL, NULL, &watch.reports, NULL, &error)) {
        slurm_error("gpufence: cannot follow the dynamic nodes: %s", error->message);
        return;
    }
    g_unix_set_fd_nonblocking(watch.reports, TRUE, NULL);
    watch.received = g_string_new(NULL);
}

static void stop_listening(void)
{
    if (!watch.received)
        return;
    g_string_free(g_steal_pointer(&watch.received), TRUE);
    close(watch.reports);
}

char *gf_dynamic_nodes_take_report(void)
{
    if (!watch.received) {
        start();
        return NULL;
    }
    char chunk[BUFSIZ];
    ssize_t size;
    while ((size = read(watch.reports, chunk, sizeof chunk)) > 0)
        g_string_append_len(watch.received, chunk, size);
    gboolean has_ended = size == 0 || (errno != EAGAIN && errno != EINTR);

    const char *text = watch.received->str, *last = NULL, *rest = text;
    for (; rest + strlen(rest) < text + watch.received->len; rest += strlen(rest) + 1)
        last = rest;
    char *report = g_strdup(last);
    g_string_erase(watch.received, 0, rest - text);
    if (has_ended) {
        slurm_error("gpufence: " HELPER ", which follows the dynamic nodes, has ended");
        stop_listening();
        start();
    }
    return report;
}

void gf_dynamic_nodes_stop(void)
{
    stop_listening();
    watch.next_start = 0;
}
