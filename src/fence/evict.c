#include "fence/evict.h"

#include "base/text.h"
#include "fence/job-processes.h"
#include "host/docker.h"
#include "host/file.h"
#include "host/process.h"
#include "ledger/spool.h"

#include <signal.h>
#include <string.h>
#include <syslog.h>

#define EXIT_PATIENCE (5 * G_TIME_SPAN_SECOND)

static char *read_cgroups(gint64 pid)
{
    return gf_root_read("", "/proc/%" PRId64 "/cgroup", pid);
}

/*
 * The other processes of the containers that are to go. They are found by their very cgroups, as a
 * user can name a cgroup of their own after somebody else's container.
 */
static GPtrArray *list_companions(const GPtrArray *targets)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(g_int64_hash, g_int64_equal);
    GF_FOREACH (const GfEviction, target, targets) {
        g_hash_table_add(known, (gpointer)&target->process->pid);
        g_autofree char *cgroups = read_cgroups(target->process->pid);
        if (target->is_with_container && cgroups && strstr(cgroups, target->process->container) &&
            gf_process_is_alive("", target->process))
            g_hash_table_add(wanted, g_steal_pointer(&cgroups));
    }
    GPtrArray *companions = g_ptr_array_new_with_free_func(gf_process_free);
    g_autoptr(GPtrArray) names =
        g_hash_table_size(wanted) > 0 ? gf_file_list("/proc") : gf_strings_new();
    GF_FOREACH (const char, name, names) {
        gint64 pid = gf_text_number(name);
        if (pid == GF_UNKNOWN || g_hash_table_contains(known, &pid))
            continue;
        /* Its start time is read first, so a later process with this pid gets no signal. */
        g_autoptr(GfProcess) process = gf_process_read(&gf_process_reader_bare, pid);
        g_autofree char *cgroups = read_cgroups(pid);
        if (process && cgroups && g_hash_table_contains(wanted, cgroups))
            g_ptr_array_add(companions, g_steal_pointer(&process));
    }
    return companions;
}

static void log_signal(const GfEviction *target, const char *name, gboolean has_fence)
{
    const GfProcess *process = target->process;
    g_autofree char *where = gf_process_whereabouts(process);
    const char *admin = g_getenv("SUDO_USER");
    g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_KILLED);
    event->uid = process->uid;
    event->user = g_strdup(process->user);
    event->pid = process->pid;
    event->job = process->job;
    event->command = g_strdup(process->command);
    event->gpu = g_strdup(target->devices->pdata[0]);
    event->text = g_strdup_printf("%s from `gpufence evict`, run by %s (%s, in %s)", name,
                                  admin ? admin : "root", gf_verdict_names[target->verdict], where);
    g_autofree char *line = gf_event_describe(event);
    syslog(LOG_DAEMON | LOG_WARNING, "%s", line);
    if (has_fence)
        gf_spool_add(event);
}

static void send_signal(const GfProcess *process, int number)
{
    /* A stopped process would not act on SIGTERM. */
    if (gf_job_process_signal(process, number) && number == SIGTERM)
        gf_job_process_signal(process, SIGCONT);
}

/* Signals them all, and takes out of `targets` those that are gone within `patience`. */
static void end_round(GPtrArray *targets, const GPtrArray *companions, int number, gint64 patience,
                      gboolean has_fence)
{
    GF_FOREACH (const GfEviction, target, targets)
        log_signal(target, number == SIGTERM ? "SIGTERM" : "SIGKILL", has_fence);
    GF_FOREACH (const GfEviction, target, targets)
        send_signal(target->process, number);
    GF_FOREACH (const GfProcess, process, companions)
        send_signal(process, number);

    gint64 deadline = g_get_monotonic_time() + patience;
    GF_FOREACH (const GfProcess, process, companions)
        gf_job_process_await(process, deadline);
    GF_FOREACH (const GfEviction, target, targets)
        gf_job_process_await(target->process, deadline);
    for (guint i = targets->len; i-- > 0;) {
        GfEviction *target = targets->pdata[i];
        if (!gf_job_process_await(target->process, 0))
            continue;
        target->action = number == SIGTERM ? GF_EVICT_ENDED : GF_EVICT_KILLED;
        g_ptr_array_remove_index(targets, i);
    }
}

void gf_evictions_apply(GPtrArray *evictions, guint grace, gboolean has_fence)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new(), restarting = g_ptr_array_new();
    GF_FOREACH (GfEviction, eviction, evictions) {
        if (eviction->action != GF_EVICT_END)
            continue;
        g_ptr_array_add(targets, eviction);
        if (eviction->is_with_container &&
            gf_docker_container_restarts("", eviction->process->container))
            g_ptr_array_add(restarting, eviction);
    }
    g_autoptr(GPtrArray) companions = list_companions(targets);
    openlog("gpufence", LOG_PID, LOG_DAEMON);
    end_round(targets, companions, SIGTERM, grace * G_TIME_SPAN_SECOND, has_fence);
    end_round(targets, companions, SIGKILL, EXIT_PATIENCE, has_fence);

    GF_FOREACH (GfEviction, target, restarting) {
        target->action = GF_EVICT_SURVIVED;
        target->reason = "Docker's restart policy may bring it back; run `docker stop`";
    }
    GF_FOREACH (GfEviction, target, targets) {
        target->action = GF_EVICT_SURVIVED;
        target->reason = "SIGKILL did not end it; if it is in state D, reboot the node";
    }
}
