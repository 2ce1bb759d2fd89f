/* Changing one job. */
#include "abi/hook.h"
#include "base/base.h"
#include "programs/slurm-helper/helper.h"

#include <errno.h>
#include <signal.h>

#define TRIES 20
#define RETRY_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

/* An array's last task has the array's own number, which by itself would mean all its tasks. */
static char *name_of(const slurm_job_info_t *job)
{
    if (job->array_job_id && job->array_task_id != NO_VAL)
        return g_strdup_printf("%u_%u", job->array_job_id, job->array_task_id);
    return g_strdup_printf("%u", job->job_id);
}

/*
 * With no `change` it requeues, unless the job has just been cancelled. The answer for an array's
 * task comes as a list.
 */
static gboolean send_request(char *name, job_desc_msg_t *change)
{
    job_array_resp_msg_t *answers = NULL;
    gf_renew_deadline(1);
    int result =
        change ? slurm_update_job2(change, &answers) : slurm_requeue2(name, JOB_RUNNING, &answers);
    int cause = result == SLURM_SUCCESS ? 0 : errno;
    for (uint32_t i = 0; answers && i < answers->job_array_count && !cause; i++)
        cause = (int)answers->error_code[i];
    if (answers)
        slurm_free_job_array_resp(answers);
    errno = cause;
    return cause == 0;
}

/* The controller refuses while a job is between two states. */
static gboolean may_pass(int cause)
{
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(24, 5, 0)
    if (cause == ESLURM_JOB_SETTING_DB_INX)
        return TRUE;
#endif
    return cause == ESLURM_TRANSITION_STATE_NO_UPDATE || cause == EAGAIN;
}

static gboolean insist(char *name, job_desc_msg_t *change, GError **error)
{
    for (int tries = 1; !send_request(name, change); tries++) {
        if (!may_pass(errno) || tries == TRIES)
            return gf_fail_in_slurm(error);
        g_usleep(RETRY_PAUSE);
    }
    return TRUE;
}

job_desc_msg_t gf_no_change(void)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    return change;
}

gboolean gf_update_job(const slurm_job_info_t *job, const job_desc_msg_t *change, GError **error)
{
    g_autofree char *name = name_of(job);
    job_desc_msg_t named = *change;
    named.job_id_str = name;
    return insist(name, &named, error);
}

gboolean gf_requeue_job(const slurm_job_info_t *job, GError **error)
{
    g_autofree char *name = name_of(job);
    return insist(name, NULL, error);
}

gboolean gf_cancel_job(const slurm_job_info_t *job, GError **error)
{
    g_autofree char *name = name_of(job);
    gf_renew_deadline(1);
    return slurm_kill_job2(name, SIGKILL, 0, NULL) == SLURM_SUCCESS || gf_fail_in_slurm(error);
}

static gboolean is_ours(const char *comment)
{
    return !comment || !*comment || g_str_has_prefix(comment, GF_COMMENT_MARK);
}

gboolean gf_comment_on_job(const slurm_job_info_t *job, const char *text)
{
    g_autofree char *comment = text ? g_strconcat(GF_COMMENT_MARK, text, NULL) : g_strdup("");
    gboolean as_admin = is_ours(job->admin_comment);
    const char *before = as_admin ? job->admin_comment : job->comment;
    if (!is_ours(before))
        return FALSE;
    job_desc_msg_t change = gf_no_change();
    *(as_admin ? &change.admin_comment : &change.comment) = comment;
    return g_str_equal(before ? before : "", comment) || gf_update_job(job, &change, NULL);
}
