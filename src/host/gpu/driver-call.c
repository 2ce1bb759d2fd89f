#include "host/gpu/driver-call.h"

#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL (STDERR_FILENO + 1)
#define EXIT_PATIENCE (G_TIME_SPAN_SECOND / 5)
#define EXIT_PAUSE (G_TIME_SPAN_MILLISECOND / 4)
#define CONSEQUENCE ", so GPU memory and use are unknown"

static GPtrArray *list_holds(const GfMachine *machine)
{
    GPtrArray *holds = g_ptr_array_new();
    GF_FOREACH (const GfProcess, process, machine->holders)
        g_ptr_array_extend(holds, process->holds, NULL, NULL);
    return holds;
}

typedef struct {
    const GfDriver *driver;
    GfMachine *machine;
} Annotation;

static json_t *annotate(gpointer data)
{
    const GfDriver *driver = ((Annotation *)data)->driver;
    GfMachine *machine = ((Annotation *)data)->machine;
    driver->annotate(machine);
    json_t *records = json_array();
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        json_array_append_new(records, gf_record_to_json(&gf_gpu_type, gpu));
    g_autoptr(GPtrArray) holds = list_holds(machine);
    GF_FOREACH (const GfHold, hold, holds)
        json_array_append_new(records, gf_record_to_json(&gf_hold_type, hold));
    return records;
}

/* closefrom(), which glibc 2.28 lacks. Linux has close_range from 5.9. */
static void close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    g_autoptr(GPtrArray) names = gf_file_list("/proc/self/fd");
    GF_FOREACH (const char, name, names) {
        gint64 descriptor = g_ascii_strtoll(name, NULL, 10);
        if (descriptor >= first)
            close((int)descriptor);
    }
}

static G_GNUC_NORETURN void answer(GfQuestion question, gpointer data, int channel)
{
    /* If it sticks, it must not keep the caller's locks, nor a pipe whose end someone awaits. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(channel, CHANNEL);
    fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
    int nowhere = open("/dev/null", O_RDWR);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(nowhere, standard);
    close_from(CHANNEL + 1);

    json_t *records = question(data);
    FILE *stream = fdopen(CHANNEL, "w");
    _exit(!stream || json_dumpf(records, stream, JSON_COMPACT) != 0 || fflush(stream) != 0);
}

/* Returns whether the child closed its end by the deadline. */
static gboolean receive(int channel, gint64 deadline, GString *text)
{
    for (gint64 left; (left = deadline - g_get_monotonic_time()) > 0;) {
        int milliseconds = (int)MIN(gf_divide_up(left, G_TIME_SPAN_MILLISECOND), G_MAXINT);
        if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, milliseconds) <= 0)
            continue;
        char buffer[BUFSIZ];
        ssize_t count = read(channel, buffer, sizeof buffer);
        if (count > 0)
            g_string_append_len(text, buffer, count);
        else if (count == 0 || errno != EINTR)
            return TRUE;
    }
    return FALSE;
}

/* No signal ends a process that is stuck in the kernel, so this never waits for long. */
static gboolean reap(pid_t child, gint64 patience)
{
    gint64 deadline = g_get_monotonic_time() + patience;
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline)
            return FALSE;
        g_usleep(EXIT_PAUSE);
    }
    return TRUE;
}

static gboolean adopt(GfMachine *machine, const json_t *records)
{
    g_autoptr(GPtrArray) holds = list_holds(machine);
    if (json_array_size(records) != machine->gpus->len + holds->len)
        return FALSE;
    size_t next = 0;
    GF_FOREACH (GfGpu, gpu, machine->gpus) {
        g_autoptr(GfGpu) found =
            gf_record_from_json(&gf_gpu_type, json_array_get(records, next++), NULL);
        if (!found)
            continue;
        gf_replace(&gpu->uuid, g_steal_pointer(&found->uuid));
        gf_replace(&gpu->model, g_steal_pointer(&found->model));
        gpu->nvml_index = found->nvml_index;
        gpu->mig_index = found->mig_index;
    }
    GF_FOREACH (GfHold, hold, holds) {
        g_autoptr(GfHold) found =
            gf_record_from_json(&gf_hold_type, json_array_get(records, next++), NULL);
        if (!found)
            continue;
        hold->activity = found->activity;
        hold->memory = found->memory;
    }
    return TRUE;
}

gboolean gf_driver_ask(GfDriver *driver, GfQuestion question, gpointer data, guint timeout,
                       json_t **records, GError **error)
{
    if (driver->stuck && !reap(driver->stuck, 0))
        return gf_fail(error, "%s is still stuck on an earlier question" CONSEQUENCE, driver->name);
    driver->stuck = 0;

    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return FALSE;
    pid_t child = fork();
    if (child == 0)
        answer(question, data, ends[1]);
    gf_close(&ends[1]);
    GF_AUTOCLOSE int channel = ends[0];
    if (child < 0)
        return gf_fail_errno(error, "could not start a process to ask %s", driver->name);

    g_autoptr(GString) text = g_string_new(NULL);
    gboolean is_in_time =
        receive(channel, g_get_monotonic_time() + timeout * G_TIME_SPAN_SECOND, text);
    if (!is_in_time)
        kill(child, SIGKILL);
    if (!reap(child, EXIT_PATIENCE))
        driver->stuck = child;
    if (!is_in_time)
        return gf_fail(error, "%s did not answer within %u s" CONSEQUENCE, driver->name, timeout);
    *records = json_loads(text->str, 0, NULL);
    return *records || gf_fail(error, "%s crashed" CONSEQUENCE, driver->name);
}

gboolean gf_driver_call(GfDriver *driver, GfMachine *machine, guint timeout, GError **error)
{
    g_autoptr(json_t) records = NULL;
    return gf_driver_ask(driver, annotate, &(Annotation){driver, machine}, timeout, &records,
                         error) &&
           (adopt(machine, records) || gf_fail(error, "%s crashed" CONSEQUENCE, driver->name));
}
