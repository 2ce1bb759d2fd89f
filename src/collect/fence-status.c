#include "collect/fence-status.h"

#include "collect/cgroup-tree.h"
#include "collect/plugins.h"
#include "collect/wiring.h"
#include "ledger/ledger.h"
#include "model/base.h"
#include "model/numbers.h"
#include "model/text.h"

#include <errno.h>
#include <unistd.h>

#define MAX_NAMED 10

static gboolean has_cgroup(const GfLedger *ledger, const char *cgroup)
{
    g_autofree char *name = g_path_get_basename(cgroup);
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->cgroup ? g_str_equal(entry->cgroup, cgroup)
                          : entry->job == gf_text_number_between(name, "job_", ""))
            return TRUE;
    return FALSE;
}

static void add_unknown_jobs(GfFenceStatus *status, const GfLedger *ledger,
                             const GPtrArray *cgroups)
{
    g_autoptr(GPtrArray) jobs = gf_strings_new();
    GF_FOREACH (const char, cgroup, cgroups) {
        g_autoptr(GArray) pids = has_cgroup(ledger, cgroup) ? NULL : gf_cgroups_list_pids(cgroup);
        const char *name = strrchr(cgroup, '/') + 1;
        if (pids && pids->len > 0)
            gf_strings_add_once(jobs, name + (g_str_has_prefix(name, "job_") ? strlen("job_") : 0));
    }
    g_ptr_array_sort(jobs, gf_text_compare_naturally);
    g_autofree char *list = gf_strings_summarize(jobs, MAX_NAMED);
    if (*list)
        g_ptr_array_add(status->gaps, g_strdup_printf("left to Slurm's own filter: job%s %s",
                                                      gf_plural(jobs->len), list));
}

static void add_unfenced_jobs(GfFenceStatus *status, const GfLedger *ledger)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->standing == GF_STANDING_UNFENCED && !gf_entry_has_ended(entry))
            gf_numbers_add(jobs, entry->job);
    g_autofree char *list = gf_numbers_summarize(jobs, MAX_NAMED);
    if (*list)
        g_ptr_array_add(status->gaps,
                        g_strdup_printf("started before the fence was enforced, and only watched, "
                                        "so that CUDA's numbering holds: job%s %s",
                                        gf_plural(jobs->len), list));
}

GfFenceStatus *gf_fence_status_read(const GfSnapshot *snapshot)
{
    /* First, so that the ledger knows each job that the plugin has seen. */
    g_autoptr(GPtrArray) cgroups = gf_cgroups_list_jobs();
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
    g_autoptr(GError) unwired = NULL;
    status->wired = gf_wiring_check(snapshot, &unwired);
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->cgroup && entry->standing != GF_STANDING_UNFENCED)
            g_ptr_array_add(status->fitting_jobs, g_strdup_printf("%" PRId64, entry->job));
    if (status->wanted == GF_MODE_OFF)
        return status;

    if (status->mode != status->wanted)
        g_ptr_array_add(status->gaps,
                        g_strdup_printf("the mode is %s, not %s: %s", gf_mode_names[status->mode],
                                        gf_mode_names[status->wanted],
                                        state->hindrance ? state->hindrance : "its pin has gone"));
    else if (unwired)
        g_ptr_array_add(status->gaps, g_strdup(unwired->message));
    GF_FOREACH (const GfRoster, roster, ledger->rosters) {
        status->wired &= !roster->doubt;
        if (roster->doubt)
            g_ptr_array_add(status->gaps, g_strdup_printf("%s's jobs are left to Slurm: %s",
                                                          roster->node, roster->doubt));
    }
    if (geteuid() == 0)
        add_unknown_jobs(status, ledger, cgroups);
    if (status->mode == GF_MODE_ENFORCE)
        add_unfenced_jobs(status, ledger);
    return status;
}
