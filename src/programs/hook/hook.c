/* The work of spank_gpufence.so, in a process of its own. abi/hook.h has its arguments. */
#include "abi/places.h"
#include "base/base.h"
#include "base/text.h"
#include "fence/containers.h"
#include "fence/job-processes.h"
#include "fence/jobs.h"
#include "fence/leftovers.h"
#include "fence/other-holders.h"
#include "fence/sightings.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/cpu-weights.h"
#include "host/file.h"
#include "host/programs.h"
#include "host/steps.h"
#include "ledger/leases.h"
#include "ledger/use-report.h"
#include "programs/hook/allocation.h"
#include "programs/hook/answer.h"
#include "programs/hook/booking.h"
#include "programs/hook/cost.h"
#include "programs/hook/node-work.h"

#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SWEEP_PATIENCE_MS 8000
#define STEPS_PATIENCE (5 * G_TIME_SPAN_SECOND)
#define STEPS_PAUSE (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    GfLocalJob *job;
    gint64 task;         /* the pid of one of the step's, or 0 */
    const char *booking; /* how to check the step for a double booking, or NULL */
} Call;

static char *find_job_cgroup(const char *cgroups)
{
    return cgroups ? gf_cgroup_find_job(cgroups, gf_cgroups_are_legacy()) : NULL;
}

/* Notices go to slurmd's log too, which is there even when the ledger's disk is full. */
static void say_notices(GfLocalJob *job)
{
    gf_answer_all(GF_SAY_LOG, job->notices);
    g_ptr_array_set_size(job->notices, 0);
}

static void admit(GfLocalJob *job, gboolean in_prolog)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) cards = gf_allocation_read(job, in_prolog, &error);
    if (cards)
        gf_local_job_begin(job, cards);
    else if (!job->entry || !gf_entry_is_running(job->entry))
        gf_local_job_leave_to_slurm(job, error->message);
}

static void on_prolog(const Call *call)
{
    GfLocalJob *job = call->job;
    if (job->is_locked_out)
        return;
    gf_node_work_raise_fence(job);
    admit(job, TRUE);
    gf_local_job_unlock(job);
    say_notices(job);
    if (job->kernel && job->entry && job->entry->cards->len > 0)
        gf_node_work_after_prolog();
}

/* Returns whether the job has an entry for this run. */
static gboolean find_entry(GfLocalJob *job, const char *cgroup)
{
    if (job->is_locked_out)
        return job->gpu_list && job->entry && !gf_entry_has_ended(job->entry);
    gf_allocation_ensure_gpu_list(job);
    if (!job->entry)
        gf_local_job_recover(job, cgroup);
    if (job->entry && !gf_entry_has_ended(job->entry))
        return TRUE;
    /* The controller may be slow. */
    gf_local_job_unlock(job);
    /*
     * There is no prolog under PrologFlags=RunInJob, and slurmd may skip that of a requeued job
     * that comes back within two minutes. Any job can be taken in late, as long as nothing of it
     * has counted its GPUs without the fence.
     */
    if (job->entry || !gf_steps_have_task(cgroup))
        admit(job, FALSE);
    else
        gf_local_job_leave_to_slurm(job, "it has no entry from its prolog");
    return job->entry && !gf_entry_has_ended(job->entry);
}

/* The plugin takes the mark off again unless it has the whole answer, and so the numbers. */
static void answer_step(GfLocalJob *job, const char *step, GfStepTreatment treatment)
{
    if (treatment == GF_STEP_LEFT_TO_SLURM)
        return;
    if (step && !gf_step_is_extern(step)) {
        g_autofree char *folder = g_strconcat(gf_cgroups_job_mount(), step, NULL);
        gf_answer(GF_SAY_MARKING, folder);
        if (fflush(stdout) != 0 || !gf_step_mark(step)) {
            gf_local_job_notice(job, GF_STEP_IS_LEFT, job->id, "its cgroup could not be marked");
            return;
        }
    }
    if (job->step_is_filtered)
        gf_answer(GF_SAY_FILTERED, "");
    gboolean names_gpus = treatment == GF_STEP_RENUMBERED || job->step_is_filtered;
    for (guint i = 0; names_gpus && i < job->entry->cards->len; i++) {
        const GfCard *card = job->entry->cards->pdata[i];
        g_autofree char *line = g_strdup_printf("%" PRId64 " %s", card->idx, card->gpu->device);
        gf_answer(GF_SAY_GPU, line);
    }
    gf_answer(GF_SAY_MARKED, "");
}

static GfTelling get_telling(const GfLocalJob *job)
{
    return job->state->settings ? job->state->settings->tell_jobs : GF_TELL_WITHOUT_GPUS;
}

static void tell_of_users(GfLocalJob *job, const char *word)
{
    if (!job->entry || get_telling(job) == GF_TELL_NONE ||
        !gf_other_holders_have_news(job->entry) || !gf_local_job_lock(job) || !job->entry)
        return;
    g_autoptr(GPtrArray) lines = gf_other_holders_tell(job->entry);
    gf_answer_all(word, lines);
    gf_entry_write(job->entry, NULL);
}

static void on_step(const Call *call)
{
    GfLocalJob *job = call->job;
    /* Ours is slurmstepd's. A task that has died reads as if it were in no cgroup at all. */
    g_autofree char *own = gf_root_read("", "/proc/self/cgroup");
    g_autofree char *tasks =
        call->task ? gf_root_read("", "/proc/%" PRId64 "/cgroup", call->task) : NULL;
    g_autofree char *cgroup = find_job_cgroup(own), *tasks_job = find_job_cgroup(tasks);
    if (!cgroup && !(cgroup = g_strdup(tasks_job))) {
        if (call->task && job->state->mode == GF_MODE_ENFORCE)
            gf_node_work_fall_back("a job started outside the cgroups in which the fence knows "
                                   "jobs, and would have been denied its own GPUs");
        return;
    }
    if (call->task && !tasks_job) {
        gf_answer(GF_SAY_AGAIN, "");
        return;
    }

    g_autofree char *step = tasks ? gf_step_find(tasks, cgroup) : NULL;
    gboolean is_extern = !call->task || (step && gf_step_is_extern(step));
    /* At each step, as Slurm makes the cgroup anew between the steps of an allocation. */
    if (job->state->mode != GF_MODE_OFF)
        gf_cpu_weights_set_job(cgroup);
    gf_node_work_raise_fence(job);
    if (!find_entry(job, cgroup))
        return;
    if (is_extern && job->gpu_list->has_no_epilog)
        gf_answer(GF_SAY_ENDS_JOB, "");
    answer_step(job, step, gf_local_job_plan_step(job, cgroup));
    if (!is_extern)
        tell_of_users(job, GF_SAY_TELL_FIRST);
    gf_local_job_unlock(job);
    g_autofree char *file = job->entry ? gf_entry_path(job->entry) : NULL;
    if (file)
        gf_answer(GF_SAY_ENTRY, file);
    /* The answer goes first, so that a slow controller cannot cost the step its mark. */
    if (!is_extern && call->booking && fflush(stdout) == 0)
        gf_booking_check(job, call->booking);
}

static void on_step_end(const Call *call)
{
    GfLocalJob *job = call->job;
    GfTelling telling = get_telling(job);
    if (telling == GF_TELL_NONE || !job->entry)
        return;
    const char *cgroup = job->entry->cgroup;
    gboolean script_goes_on =
        g_strcmp0(call->booking, GF_FINAL_STEP) != 0 && cgroup && gf_steps_have_script(cgroup);
    if (call->booking && !script_goes_on) {
        g_autoptr(GPtrArray) idle = gf_use_report_sum_up(job->entry);
        gf_answer_all(GF_SAY_TELL, idle);
    }
    if (!script_goes_on)
        gf_cost_tell(job, call->task == GF_TASK_FAILED);
    tell_of_users(job, GF_SAY_TELL);
    if (!job->entry || (telling == GF_TELL_WITHOUT_GPUS && job->entry->cards->len > 0) ||
        !gf_local_job_lock(job) || !job->entry)
        return;
    g_autoptr(GPtrArray) lines = gf_sightings_tell(job->kernel, job->gpu_list, job->entry);
    gf_answer_all(GF_SAY_TELL, lines);
    if (job->entry->changed)
        gf_entry_write(job->entry, NULL);
}

/* The next job may want the same names, so this waits a while. A slow sweep goes on alone. */
static void sweep_engine(void)
{
    g_autofree char *guard = gf_program_find(GF_GUARD_PROGRAM);
    const char *words[] = {guard, "sweep", NULL};
    GF_AUTOCLOSE int complaints = -1;
    char text[BUFSIZ] = {0};
    if (guard &&
        g_spawn_async_with_pipes("/", (char **)words, NULL, G_SPAWN_STDOUT_TO_DEV_NULL,
                                 gf_program_detach, NULL, NULL, NULL, NULL, &complaints, NULL) &&
        poll(&(struct pollfd){.fd = complaints, .events = POLLIN}, 1, SWEEP_PATIENCE_MS) > 0 &&
        read(complaints, text, sizeof text - 1) > 0)
        gf_answer(GF_SAY_LOG, g_strchomp(text));
}

static void on_epilog(const Call *call)
{
    GfLocalJob *job = call->job;
    /* First, or their processes would be taken for leftovers. */
    g_autoptr(GPtrArray) leases = gf_leases_revoke(job->node, job->id);
    gf_containers_end(leases);
    gf_local_job_end(job);
    if (job->entry && gf_entry_has_ended(job->entry))
        gf_leftovers_clear(job->entry);
    gf_local_job_unlock(job);
    gf_booking_end(job);
    if (leases->len > 0)
        sweep_engine();
    say_notices(job);
    gf_node_work_after_epilog(job);
}

/* In place of the epilog. Other steps may still be in their time of grace, and keep the grant. */
static void on_extern_end(const Call *call)
{
    const char *cgroup = call->job->entry ? call->job->entry->cgroup : NULL;
    gint64 deadline = g_get_monotonic_time() + STEPS_PATIENCE;
    while (cgroup && gf_steps_have_task(cgroup)) {
        /* gpufenced will find that it has ended. */
        if (g_get_monotonic_time() > deadline)
            return;
        g_usleep(STEPS_PAUSE);
    }
    on_epilog(call);
}

static void run(void (*verb)(const Call *call), char **arguments)
{
    const char *node = g_getenv("SLURMD_NODENAME");
    if (!node) {
        gf_answer(GF_SAY_LOG, "Slurm did not say which node this is");
        return;
    }
    g_autoptr(GfLocalJob) job =
        gf_local_job_open(node, gf_text_number(arguments[0]), gf_text_number(arguments[1]));
    if (verb != on_epilog)
        gf_local_job_read(job);
    verb(&(Call){job, gf_text_number(arguments[2]), arguments[3]});
    say_notices(job);
    /* Freeing, and the libraries' destructors, would cost a tenth as much again. */
    (void)fflush(stdout);
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const Call *call);
    } verbs[] = {
        {"prolog", on_prolog},         {"step", on_step},
        {"step-end", on_step_end},     {"epilog", on_epilog},
        {"extern-end", on_extern_end},
    };
    /* Slurm's daemons leave descriptors open, and a job's output ends only when all are closed. */
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);

    const char *verb = (argc == 5 || argc == 6) && geteuid() == 0 ? argv[1] : "";
    if (g_str_equal(verb, "slurmd-start")) {
        gf_node_work_at_slurmd_start();
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (g_str_equal(verb, verbs[i].name)) {
            run(verbs[i].run, argv + 2);
            return EXIT_SUCCESS;
        }
    }
    g_printerr("usage: " GF_HOOK_PROGRAM
               " VERB JOB UID TASK [BOOKING]; spank_gpufence.so runs this, as root\n");
    return EXIT_FAILURE;
}
