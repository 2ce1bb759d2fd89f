/* Telling a job's owner what gpufenced has found, and cancelling the job for it. */
#include "base/json.h"
#include "base/moment.h"
#include "base/numbers.h"
#include "programs/slurm-helper/helper.h"
#include "slurm/slurm-helper.h"

#include <errno.h>

/* A job that is suspended cannot use its GPUs, and a requeued one is no longer the one measured. */
static gboolean has_run_for(const slurm_job_info_t *job, gint64 seconds)
{
    return job && (job->job_state & JOB_STATE_BASE) == JOB_RUNNING &&
           MAX(job->start_time, job->suspend_time) <= gf_now() - seconds;
}

gboolean gf_verb_describe(const GArray *numbers, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(numbers, 0), &message, &job, error))
        return FALSE;
    g_autoptr(json_t) answer =
        has_run_for(job, gf_numbers_at(numbers, 1))
            ? json_pack("{s:b, s:s?, s:s?, s:s?, s:s?}", "one_node",
                        job->num_nodes == 1 && !job->het_job_id, "account", job->account, "qos",
                        job->qos, "partition", job->partition, "reservation", job->resv_name)
            : json_object();
    return (answer && json_dumpf(answer, stdout, 0) == 0) ||
           gf_fail(error, "the job's names are not UTF-8");
}

static gboolean tell(gint64 job, GError **error)
{
    g_autofree char *text = g_strconcat("gpufence: ", g_getenv(GF_MESSAGE_VARIABLE), NULL);
    /* It fails for good if nobody listens, as after salloc --no-shell. */
    return slurm_notify_job((uint32_t)job, text) == SLURM_SUCCESS || errno == ESLURM_DISABLED ||
           gf_fail_in_slurm(error);
}

gboolean gf_verb_tell(const GArray *jobs, GError **error)
{
    return tell(gf_numbers_at(jobs, 0), error);
}

gboolean gf_verb_cancel(const GArray *numbers, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(numbers, 0), &message, &job, error))
        return FALSE;
    if (!has_run_for(job, gf_numbers_at(numbers, 1)))
        return gf_fail(error, "the job has not been running throughout");
    if (!tell(job->job_id, error))
        return FALSE;
    gf_comment_on_job(job, g_getenv(GF_MESSAGE_VARIABLE));
    return gf_cancel_job(job, error);
}
