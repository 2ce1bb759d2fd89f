/* Turning a job away. A hook that fails would drain the node, so the controller is told instead. */
#include "model/base.h"
#include "model/numbers.h"
#include "slurm/helper.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

/* In place of the two minutes for which Slurm holds a requeued job. */
#define PAUSE_SECONDS 3
#define TRIES 20
#define RETRY_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

/* An array's last task has the array's own number, which by itself would mean all its tasks. */
static char *name_of(const slurm_job_info_t *job)
{
    if (job->array_job_id && job->array_task_id != NO_VAL)
        return g_strdup_printf("%u_%u", job->array_job_id, job->array_task_id);
    return g_strdup_printf("%u", job->het_job_id ? job->het_job_id : job->job_id);
}

/* The answer for an array's task or a heterogeneous job comes as a list. */
static gboolean succeeded(int result, job_array_resp_msg_t *answers)
{
    int cause = result == SLURM_SUCCESS ? 0 : errno;
    for (uint32_t i = 0; answers && i < answers->job_array_count && !cause; i++)
        cause = (int)answers->error_code[i];
    if (answers)
        slurm_free_job_array_resp(answers);
    errno = cause;
    return cause == 0;
}

static gboolean update(job_desc_msg_t *change)
{
    job_array_resp_msg_t *answers = NULL;
    int result = slurm_update_job2(change, &answers);
    return succeeded(result, answers);
}

static gboolean requeue(job_desc_msg_t *change)
{
    job_array_resp_msg_t *answers = NULL;
    int result = slurm_requeue2(change->job_id_str, 0, &answers);
    return succeeded(result, answers);
}

/* The controller refuses while a job is between two states. */
static gboolean insist(gboolean (*action)(job_desc_msg_t *), job_desc_msg_t *change, GError **error)
{
    for (int tries = 1; gf_renew_deadline(1), !action(change); tries++) {
        if (tries == TRIES)
            return gf_fail_in_slurm(error);
        g_usleep(RETRY_PAUSE);
    }
    return TRUE;
}

static job_desc_msg_t change_of(char *name)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.job_id_str = name;
    return change;
}

static char *wait_for_rivals(const GArray *jobs)
{
    GString *dependency = g_string_new(NULL);
    for (guint i = 1; i < jobs->len; i++) {
        g_autoptr(job_info_msg_t) message = NULL;
        const slurm_job_info_t *rival = NULL;
        gf_load_job(gf_numbers_at(jobs, i), &message, &rival, NULL);
        g_autofree char *name = rival ? name_of(rival) : NULL;
        if (name)
            g_string_append_printf(dependency, "%s:%s", dependency->len ? "" : "afterany", name);
    }
    return g_string_free(dependency, FALSE);
}

/*
 * slurmd may skip the prolog of a job that comes back early. Ours is made up for; a site's is not.
 */
static gboolean may_come_back_early(void)
{
    slurm_conf_t *settings;
    if (slurm_load_ctl_conf(0, &settings) != SLURM_SUCCESS)
        return FALSE;
    gboolean has_prolog = settings->prolog != NULL;
    slurm_free_ctl_conf(settings);
    return !has_prolog;
}

gboolean gf_verb_requeue(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &job, error))
        return FALSE;
    if (!job || !job->batch_flag)
        return TRUE;

    g_autofree char *name = name_of(job), *dependency = wait_for_rivals(jobs);
    job_desc_msg_t change = change_of(name);
    /* --no-requeue guards against running twice, and this job has not run. */
    change.requeue = 1;
    if ((!job->requeue && !insist(update, &change, error)) || !insist(requeue, &change, error))
        return FALSE;
    g_print("requeued\n");

    /* Without these the job still runs, only later. */
    change = change_of(name);
    change.requeue = job->requeue;
    change.dependency = dependency;
    if (may_come_back_early())
        change.begin_time = time(NULL) + PAUSE_SECONDS;
    insist(update, &change, NULL);
    return TRUE;
}

gboolean gf_verb_release(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *first;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &first, error))
        return FALSE;
    if (!first || (first->job_state & JOB_STATE_BASE) != JOB_PENDING)
        return TRUE;

    g_autofree char *name = name_of(first), *awaited = g_strconcat("afterany:", name, "(", NULL);
    for (guint i = 1; i < jobs->len; i++) {
        g_autoptr(job_info_msg_t) waiter_message = NULL;
        const slurm_job_info_t *waiter = NULL;
        gf_load_job(gf_numbers_at(jobs, i), &waiter_message, &waiter, NULL);
        if (!waiter || !waiter->dependency || !strstr(waiter->dependency, awaited))
            continue;
        g_autofree char *waiter_name = name_of(waiter);
        job_desc_msg_t change = change_of(waiter_name);
        change.dependency = (char[]){""};
        update(&change);
    }
    return TRUE;
}

gboolean gf_verb_cancel(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &job, error))
        return FALSE;
    g_autofree char *name = job ? name_of(job) : NULL;
    return !name || slurm_kill_job2(name, SIGKILL, 0, NULL) == SLURM_SUCCESS ||
           gf_fail_in_slurm(error);
}
