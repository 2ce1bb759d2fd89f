#include "fence/jobs.h"

#include "base/base.h"
#include "base/moment.h"
#include "fence/grants.h"
#include "fence/job-processes.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/steps.h"
#include "ledger/leases.h"
#include "ledger/spool.h"

#include <errno.h>
#include <unistd.h>

GfLocalJob *gf_local_job_open(const char *node, gint64 id, gint64 uid)
{
    g_autoptr(GError) error = NULL;
    GfLocalJob *job = g_new(GfLocalJob, 1);
    *job = (GfLocalJob){node, id, uid, .lock = -1, .node_lock = -1, .notices = gf_strings_new()};
    if (!(job->state = gf_state_read_settings(&error)))
        job->state = gf_record_new(&gf_state_type);
    job->is_locked_out = error && error->domain == GF_STORE_TOO_NEW;
    if (job->is_locked_out)
        g_ptr_array_add(job->notices, g_strdup(error->message));
    job->kernel = gf_kernel_open_for_job();
    return job;
}

void gf_local_job_read(GfLocalJob *job)
{
    job->gpu_list = gf_gpu_list_read(job->node);
    job->entry = gf_entry_read(job->node, job->id);
}

void gf_local_job_free(GfLocalJob *job)
{
    if (!job)
        return;
    gf_local_job_unlock(job);
    gf_state_free(job->state);
    gf_gpu_list_free(job->gpu_list);
    gf_kernel_free(job->kernel);
    gf_entry_free(job->entry);
    g_ptr_array_unref(job->notices);
    g_free(job);
}

void gf_local_job_notice(GfLocalJob *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gf_spool_notice(text);
    g_ptr_array_add(job->notices, text);
}

gboolean gf_local_job_lock(GfLocalJob *job)
{
    if (job->lock >= 0 || job->is_locked_out)
        return job->lock >= 0;
    if (gf_store_find_daemon() == GF_DAEMON_OUTDATED)
        job->node_lock = gf_store_lock_node(TRUE, NULL);
    g_autoptr(GError) error = NULL;
    if ((job->lock = gf_store_lock_job(job->id, &error)) < 0) {
        gf_local_job_notice(job, "%s", error->message);
        job->is_locked_out = TRUE;
        return FALSE;
    }
    gf_entry_free(job->entry);
    job->entry = gf_entry_read(job->node, job->id);
    return TRUE;
}

void gf_local_job_unlock(GfLocalJob *job)
{
    gf_close(&job->lock);
    gf_close(&job->node_lock);
}

/* The kernel's, as the stored one is written after it, and not at all on a full disk. */
static GfMode read_mode(const GfLocalJob *job)
{
    struct gf_config config;
    return job->kernel && gf_kernel_get(job->kernel, GF_MAP_CONFIG, &(__u32){0}, &config)
               ? MIN(config.mode, GF_MODE_ENFORCE)
               : GF_MODE_OFF;
}

void gf_local_job_leave_to_slurm(GfLocalJob *job, const char *cause)
{
    gf_local_job_notice(job, "job %" PRId64 " runs without the fence: %s", job->id, cause);
    if (job->entry && gf_local_job_lock(job) && job->entry) {
        gf_grant_delete(job->kernel, job->entry);
        gf_entry_remove(job->node, job->id);
    }
    g_clear_pointer(&job->entry, gf_entry_free);
}

/*
 * The entry first: a transaction removes or repairs whatever it finds in the kernel without one. A
 * job that `was_fenced` needs its grant for its numbers, and so keeps it on a full disk.
 */
static gboolean store_or_leave(GfLocalJob *job, gboolean was_fenced)
{
    g_autoptr(GError) error = NULL;
    gf_entry_write(job->entry, was_fenced ? NULL : &error);
    if (!error && job->kernel) {
        gf_owners_put(job->kernel, job->entry);
        if (job->entry->cgroup && !gf_grant_put(job->kernel, job->entry, job->state->settings))
            gf_fail(&error, "the kernel's map is full");
    }
    if (error)
        gf_local_job_leave_to_slurm(job, error->message);
    return !error;
}

void gf_local_job_begin(GfLocalJob *job, const GPtrArray *cards)
{
    /* A slurmd that has lost its state runs the prolog again at a job's next step. */
    if (!gf_local_job_lock(job) || (job->entry && gf_entry_is_running(job->entry)))
        return;
    g_autoptr(GfEntry) former = g_steal_pointer(&job->entry);
    if (former) {
        /* It was requeued, and has come back. */
        g_ptr_array_unref(gf_leases_revoke(job->node, job->id));
        former->until = gf_entry_has_ended(former) ? former->until : gf_now();
        gf_grant_delete(job->kernel, former);
        gf_entry_retire(former);
    }

    GfEntry *entry = job->entry = gf_record_new(&gf_entry_type);
    entry->node = g_strdup(job->node);
    entry->job = job->id;
    entry->uid = job->uid;
    gf_entry_begin(entry);
    GF_FOREACH (const GfCard, card, cards)
        g_ptr_array_add(entry->cards, gf_record_copy(&gf_card_type, card));
    entry->watched = read_mode(job) != GF_MODE_OFF;
    store_or_leave(job, FALSE);
}

void gf_local_job_recover(GfLocalJob *job, const char *cgroup)
{
    struct gf_place place = gf_place_of(cgroup);
    struct gf_grant grant;
    if (!job->kernel || !gf_local_job_lock(job) || job->entry ||
        !gf_kernel_get(job->kernel, GF_MAP_GRANTS, &place, &grant))
        return;
    job->entry = gf_grant_to_entry(&place, &grant, job->gpu_list);
    gf_entry_write(job->entry, NULL);
    gf_local_job_notice(job, GF_ENTRY_WAS_LOST, job->id);
}

/* Under v1 a slurmstepd is not under its job's filter, so its child steps in to ask. */
static void join_legacy_filter(const char *cgroup)
{
    g_autofree char *mount = gf_cgroups_mount_of("devices");
    g_autofree char *path = g_strconcat(mount, cgroup, "/tasks", NULL);
    gf_file_tell_kernel(path, "0");
}

/* Slurm's own filter round the job. */
typedef struct {
    gboolean is_on;
    const GfCard *differing; /* a GPU on which it and the entry disagree */
} Filter;

static Filter probe_filter(const GfGpuList *gpu_list, const GfEntry *entry)
{
    Filter filter = {0};
    GF_FOREACH (const GfCard, card, gpu_list->cards) {
        /* A GPU that is cut into MIG instances is open along with any of them. */
        if ((card->managed && card->idx == GF_UNKNOWN) || !gf_root_exists("", card->gpu->device))
            continue;
        /* access() goes through the filters without waking the driver. The fence lets us pass. */
        gboolean filtered = access(card->gpu->device, R_OK) != 0 && errno == EPERM;
        gboolean is_own = gf_cards_find(entry->cards, card->gpu->device) != NULL;
        filter.is_on |= filtered;
        if (card->managed ? filtered == is_own : filtered)
            filter.differing = card;
    }
    return filter.is_on ? filter : (Filter){0};
}

static GfStepFacts gather_facts(const GfLocalJob *job, const char *cgroup, gboolean confined)
{
    GfStepFacts facts = {
        .standing = job->entry->standing,
        .mode = read_mode(job),
        .fence_is_up = job->kernel != NULL,
        .confined = confined,
        .numbers_hold = gf_gpu_list_numbers_hold(job->gpu_list, job->entry->cards, confined),
    };
    facts.has_unfenced_task = facts.standing == GF_STANDING_FOLLOWS_MODE && !facts.numbers_hold &&
                              gf_steps_have_unmarked_task(cgroup);
    return facts;
}

/* Whether nothing needs writing. Then no lock is needed, as for most steps but the first. */
static gboolean is_settled(const GfLocalJob *job, GfStepFacts facts)
{
    const GfEntry *entry = job->entry;
    return gf_step_plan(facts).standing == entry->standing &&
           (facts.confined || !entry->confined) &&
           (!job->kernel || gf_grant_is_current(job->kernel, entry, job->state->settings));
}

static GfStepTreatment settle(GfLocalJob *job, const char *cgroup, gboolean confined)
{
    GfEntry *entry = job->entry;
    GfStepFacts facts = gather_facts(job, cgroup, confined);
    entry->confined = confined && (entry->confined || !entry->cgroup);
    gf_replace(&entry->cgroup, g_strdup(cgroup));
    /*
     * `fence off` lowers the mode, and then looks for fenced jobs before it detaches. This stores
     * the job, and then looks at the mode. So one of the two sees the other.
     */
    GfStepPlan plan;
    GfMode planned_for;
    do {
        planned_for = facts.mode;
        plan = gf_step_plan(facts);
        entry->standing = plan.standing;
        if (!store_or_leave(job, facts.standing == GF_STANDING_FENCED))
            return GF_STEP_LEFT_TO_SLURM;
    } while ((facts.mode = read_mode(job)) != planned_for);

    if (facts.has_unfenced_task && facts.mode == GF_MODE_ENFORCE)
        gf_local_job_notice(job,
                            "job %" PRId64 " is not fenced: an earlier step of it started "
                            "without the fence, and is still running",
                            job->id);
    return plan.treatment;
}

GfStepTreatment gf_local_job_plan_step(GfLocalJob *job, const char *cgroup)
{
    if (gf_cgroups_are_legacy())
        join_legacy_filter(cgroup);
    Filter filter = probe_filter(job->gpu_list, job->entry);
    job->step_is_filtered = filter.is_on;
    if (filter.differing) {
        g_autofree char *cause = g_strdup_printf("Slurm's own filter and gres.conf disagree on %s; "
                                                 "if gres.conf was edited, restart slurmd",
                                                 filter.differing->gpu->device);
        /* Its earlier steps need the grant. */
        if (job->entry->cgroup)
            gf_local_job_notice(job, GF_STEP_IS_LEFT, job->id, cause);
        else
            gf_local_job_leave_to_slurm(job, cause);
        return GF_STEP_LEFT_TO_SLURM;
    }

    if (job->entry->cgroup) {
        GfStepFacts facts = gather_facts(job, cgroup, filter.is_on);
        if (is_settled(job, facts))
            return gf_step_plan(facts).treatment;
    }
    if (gf_local_job_lock(job) && job->entry && !gf_entry_has_ended(job->entry))
        return settle(job, cgroup, filter.is_on);
    gf_local_job_notice(job, GF_STEP_IS_LEFT, job->id, "its job's entry could not be changed");
    return GF_STEP_LEFT_TO_SLURM;
}

void gf_local_job_end(GfLocalJob *job)
{
    if (!gf_local_job_lock(job) || !job->entry || gf_entry_has_ended(job->entry))
        return;
    GfEntry *entry = job->entry;
    g_ptr_array_unref(gf_leases_revoke(job->node, job->id));
    gf_entry_end(entry);
    /* If its end cannot be stored, the file would go on granting its GPUs. */
    if (!gf_entry_write(entry, NULL))
        gf_entry_remove(job->node, job->id);
    if (job->kernel && entry->cgroup && !gf_grant_put(job->kernel, entry, NULL))
        gf_grant_delete(job->kernel, entry);
    if (job->kernel && gf_gpu_list_gives_whole_gpus(job->node))
        gf_owners_delete(job->kernel, entry);
}
