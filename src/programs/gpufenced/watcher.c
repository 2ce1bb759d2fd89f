#include "programs/gpufenced/watcher.h"

#include "base/moment.h"
#include "host/cpu-weights.h"
#include "ledger/use-report.h"
#include "programs/gpufenced/cost-meter.h"
#include "programs/gpufenced/journal.h"
#include "programs/gpufenced/owners.h"
#include "programs/gpufenced/use-meter.h"

#include <signal.h>
#include <sys/prctl.h>
#include <syslog.h>

#define RESTART_SECONDS 30
#define SCANS_PER_IDLE_TIME 12
#define LONGEST_PERIOD 300
/* After one scan. Each may have waited for the controller. */
#define MAX_FAILURES 2

static gboolean on_restart(G_GNUC_UNUSED gpointer data)
{
    gf_watcher_start();
    return G_SOURCE_REMOVE;
}

static void on_end(G_GNUC_UNUSED GPid pid, G_GNUC_UNUSED int status, G_GNUC_UNUSED gpointer data)
{
    gf_journal_say(LOG_ERR, "the watcher of idle GPUs is not running, and will be started again");
    g_timeout_add_seconds(RESTART_SECONDS, on_restart, NULL);
}

static void end_with_parent(G_GNUC_UNUSED gpointer data)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void gf_watcher_start(void)
{
    const char *words[] = {"/proc/self/exe", GF_WATCHER_NAME, NULL};
    GPid pid;
    if (g_spawn_async("/", (char **)words, NULL,
                      G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD, end_with_parent, NULL,
                      &pid, NULL))
        g_child_watch_add(pid, on_end, NULL);
    else
        on_end(0, 0, NULL);
}

/* Seconds between scans. */
static gint64 choose_period(const GfSettings *settings)
{
    gint64 after = gf_settings_idle_after(settings);
    gint64 period = after > 0 ? after / SCANS_PER_IDLE_TIME : LONGEST_PERIOD;
    if (settings->shards && settings->shards->cancel)
        period = MIN(period, gf_settings_shard_grace(settings) / 2);
    return CLAMP(period, 1, LONGEST_PERIOD);
}

static void write_report(const GPtrArray *jobs, gint64 period)
{
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    GF_FOREACH (const GfWatchedJob, job, jobs)
        GF_FOREACH (const GfWatchedGpu, gpu, job->gpus)
            g_ptr_array_add(gpus, gpu->use);
    gf_use_report_write(&(GfUseReport){gf_now(), period, gpus});
}

/* With many jobs to tell this takes a while, which must leave no gap in the samples. */
static void tell_owners(GfUseMeter *meter, const GPtrArray *jobs, const GfKernel *kernel,
                        const GfSettings *settings)
{
    gint64 polled = gf_watch_now();
    guint failures = 0;
    GF_FOREACH (GfWatchedJob, job, jobs) {
        if (!gf_owners_act(job, settings) && ++failures == MAX_FAILURES)
            return;
        if (gf_watch_now() - polled >= GF_POLL_SECONDS / 2) {
            polled = gf_watch_now();
            gf_use_meter_poll(meter, jobs, kernel);
        }
    }
}

static void scan(GfUseMeter *meter, GPtrArray *jobs, const GfLedger *ledger, const GfKernel *kernel,
                 gint64 period)
{
    const GfSettings *settings = ledger->state->settings;
    gf_watched_jobs_follow(jobs, ledger);
    gf_watched_jobs_ask_for_parts(jobs, ledger);
    gf_use_meter_scan(meter, jobs, ledger);
    gf_use_meter_poll(meter, jobs, kernel);
    gf_watched_jobs_judge(jobs, gf_settings_idle_after(settings));
    /* First, for the hook of a job that is cancelled. */
    write_report(jobs, period);
    guint idle = gf_watched_jobs_count_idle(jobs);
    tell_owners(meter, jobs, kernel, settings);
    if (gf_watched_jobs_count_idle(jobs) != idle)
        write_report(jobs, period);
}

/* Takes the former ledger. NULL if there is none with settings. */
static GfLedger *read_again(GfLedger *taken)
{
    g_autoptr(GfLedger) former = taken;
    g_autoptr(GfLedger) ledger = gf_ledger_load(-1, former ? former->entries : NULL, NULL);
    if (!ledger || !ledger->state->settings)
        return NULL;
    gf_ledger_export_slurm_conf(ledger);
    return g_steal_pointer(&ledger);
}

void gf_watcher_run(void)
{
    prctl(PR_SET_NAME, GF_WATCHER_NAME);
    g_autoptr(GfUseMeter) meter = gf_use_meter_new();
    g_autoptr(GfCostMeter) costs = gf_cost_meter_new();
    g_autoptr(GPtrArray) jobs = gf_watched_jobs_new();
    g_autoptr(GfLedger) ledger = NULL;
    for (gint64 scanned = G_MININT32, read_stamp = 0;;) {
        gint64 start = g_get_monotonic_time(), now = gf_watch_now(), stamp = gf_ledger_stamp();
        /* A scan does not trust the stamp, which two writes within one tick of the clock share. */
        gboolean has_changed = stamp != read_stamp || !ledger ||
                               now >= scanned + choose_period(ledger->state->settings);
        read_stamp = stamp;
        if (has_changed)
            ledger = read_again(ledger);
        gboolean is_on = ledger && ledger->state->mode != GF_MODE_OFF;
        g_autoptr(GfKernel) kernel = is_on ? gf_kernel_open() : NULL;
        gint64 period = ledger ? choose_period(ledger->state->settings) : LONGEST_PERIOD;
        if (!kernel) {
            /* Without the fence, nothing sees an open between two scans. */
            g_ptr_array_set_size(jobs, 0);
            gf_use_report_write(NULL);
            scanned = G_MININT32;
        } else if (now >= scanned + period) {
            scanned = now;
            scan(meter, jobs, ledger, kernel, period);
        } else if (jobs->len > 0) {
            guint idle = gf_watched_jobs_count_idle(jobs);
            gf_use_meter_poll(meter, jobs, kernel);
            if (gf_watched_jobs_count_idle(jobs) != idle)
                write_report(jobs, period);
        }
        gf_cost_meter_poll(costs, is_on ? ledger : NULL, has_changed);
        if (is_on)
            gf_cpu_weights_set_users();
        gint64 left =
            start + MIN(period, GF_POLL_SECONDS) * G_USEC_PER_SEC - g_get_monotonic_time();
        g_usleep((gulong)MAX(left, G_USEC_PER_SEC / 2));
    }
}
