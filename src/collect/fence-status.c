#include "collect/fence-status.h"

#include "base/base.h"
#include "base/numbers.h"
#include "base/text.h"
#include "conf/plugins.h"
#include "conf/readiness.h"
#include "host/cgroup-tree.h"
#include "host/process.h"
#include "host/steps.h"
#include "ledger/ledger.h"
#include "model/effective.h"

#include <errno.h>
#include <unistd.h>

#define MAX_NAMED 10

/* The numbers of the jobs that the fence does not hold to their GPUs, by cause. */
typedef struct {
    GPtrArray *unknown; /* it has no grant */
    GPtrArray *in_part; /* it has a step without a mark */
    GPtrArray *earlier; /* its standing is unfenced */
} Unfenced;

static void add_job(GPtrArray *jobs, gint64 job)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, job);
    gf_strings_add_once(jobs, number);
}

static gboolean has_grant(const GfLedger *ledger, const char *cgroup)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (g_strcmp0(entry->cgroup, cgroup) == 0)
            return TRUE;
    return FALSE;
}

/* From Slurm 26.05 the cgroup's name may not have the number, which its processes then tell. */
static gint64 find_job_with_task(const char *cgroup)
{
    g_autoptr(GArray) pids = gf_cgroups_list_pids(cgroup);
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GfProcess) process =
            gf_process_read(&gf_process_reader_bare, gf_numbers_at(pids, i));
        /* The extern step's `sleep` is root's, and may come before the job is bound. */
        if (process && gf_process_is_task(process) &&
            (process->uid != 0 || g_strcmp0(process->step, "extern") != 0))
            return process->job;
    }
    return GF_UNKNOWN;
}

static void find_unknown_jobs(GPtrArray *jobs, const GfLedger *ledger)
{
    g_autoptr(GPtrArray) cgroups = gf_cgroups_list_jobs();
    GF_FOREACH (const char, cgroup, cgroups) {
        gint64 job = has_grant(ledger, cgroup) ? GF_UNKNOWN : find_job_with_task(cgroup);
        if (job == GF_UNKNOWN)
            continue;
        /* It may have been bound since the ledger was read. Its tasks run only after that. */
        gboolean is_bound = FALSE;
        GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists) {
            g_autoptr(GfEntry) entry = gf_entry_read(gpu_list->node, job);
            is_bound |= entry && g_strcmp0(entry->cgroup, cgroup) == 0;
        }
        if (!is_bound && find_job_with_task(cgroup) == job)
            add_job(jobs, job);
    }
}

static void sort_jobs(GfFenceStatus *status, const GfLedger *ledger, const Unfenced *unfenced)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries) {
        if (gf_entry_has_ended(entry))
            continue;
        if (entry->standing == GF_STANDING_UNFENCED)
            add_job(unfenced->earlier, entry->job);
        else if (entry->cgroup && entry->cards->len > 0 &&
                 gf_steps_have_unmarked_task(entry->cgroup))
            add_job(unfenced->in_part, entry->job);
        else if (entry->cgroup || status->mode == GF_MODE_ENFORCE)
            add_job(status->fitting_jobs, entry->job);
    }
    if (geteuid() == 0)
        find_unknown_jobs(unfenced->unknown, ledger);
    for (guint i = status->fitting_jobs->len; i-- > 0;)
        if (gf_strings_contain(unfenced->unknown, status->fitting_jobs->pdata[i]))
            g_ptr_array_remove_index(status->fitting_jobs, i);
}

static void add_gap(GfFenceStatus *status, GPtrArray *jobs, gboolean confined, const char *cause)
{
    if (jobs->len == 0)
        return;
    g_ptr_array_sort(jobs, gf_text_compare_naturally);
    g_autofree char *list = gf_strings_summarize(jobs, MAX_NAMED);
    const char *reach =
        confined ? "can open whatever Slurm's own filter allows" : "can open every GPU";
    g_ptr_array_add(status->gaps,
                    g_strdup_printf("job%s %s %s: %s", gf_plural(jobs->len), list, reach, cause));
    GF_FOREACH (const char, job, jobs)
        if (status->mode == GF_MODE_ENFORCE)
            g_ptr_array_add(status->unfenced_jobs, g_strdup(job));
}

static void add_jobs(GfFenceStatus *status, const GfSnapshot *snapshot, const GfLedger *ledger)
{
    g_autoptr(GPtrArray) unknown = gf_strings_new(), in_part = gf_strings_new();
    g_autoptr(GPtrArray) earlier = gf_strings_new();
    sort_jobs(status, ledger, &(Unfenced){unknown, in_part, earlier});
    if (status->wanted == GF_MODE_OFF)
        return;
    gboolean confined = gf_effective_constrains(snapshot->config, "ConstrainDevices") == GF_YES;
    add_gap(status, unknown, confined, "not fenced, as the plugin recorded no GPUs at the start");
    if (status->mode != GF_MODE_ENFORCE)
        return;
    add_gap(status, in_part, confined, "a running step is not fenced");
    add_gap(status, earlier, confined,
            "not fenced, as the fence came after the start and would change the GPUs' numbers");
}

static void add_node_gaps(GfFenceStatus *status, const GfLedger *ledger, const GError *not_ready)
{
    const GfState *state = ledger->state;
    if (status->mode != status->wanted)
        g_ptr_array_add(status->gaps,
                        g_strdup_printf("the mode is %s, not %s: %s", gf_mode_names[status->mode],
                                        gf_mode_names[status->wanted],
                                        state->hindrance
                                            ? state->hindrance
                                            : "the fence was removed from the kernel"));
    else if (not_ready)
        g_ptr_array_add(status->gaps, g_strdup(not_ready->message));
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists) {
        status->wired &= !gpu_list->doubt;
        if (gpu_list->doubt)
            g_ptr_array_add(status->gaps, g_strdup_printf("jobs on %s are not fenced: %s",
                                                          gpu_list->node, gpu_list->doubt));
    }
}

GfFenceStatus *gf_fence_status_read(const GfSnapshot *snapshot)
{
    g_autoptr(GfLedger) ledger = gf_ledger_read(NULL);
    const GfState *state = ledger ? ledger->state : NULL;
    GfFenceStatus *status = gf_record_new(&gf_fence_status_type);
    gf_plugins_list_faults(snapshot, status->plugin_faults);
    if (!state || !state->chosen) {
        if (status->plugin_faults->len == 0)
            g_clear_pointer(&status, gf_fence_status_free);
        return status;
    }

    gboolean is_down = access(GF_PINNED_LINK, F_OK) != 0 && errno == ENOENT;
    status->mode = is_down ? GF_MODE_OFF : state->mode;
    status->wanted = state->wanted;
    status->own_gpus = state->settings && state->settings->own_gpus;
    g_autoptr(GError) not_ready = NULL;
    status->wired = gf_readiness_check(snapshot, &not_ready);
    if (status->wanted != GF_MODE_OFF)
        add_node_gaps(status, ledger, not_ready);
    add_jobs(status, snapshot, ledger);
    return status;
}
