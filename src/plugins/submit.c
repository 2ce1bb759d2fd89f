/* job_submit_gpufence.so: slurmctld's way into the submit policy. */
#include "model/text.h"
#include "plugins/job-description.h"
#include "plugins/submit-site.h"

#include <slurm/slurm_errno.h>

const char plugin_name[] = "gpufence submit policy";
const char plugin_type[] = "job_submit/gpufence";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init(void);
int fini(void);
int job_submit(job_desc_msg_t *job, uint32_t uid, char **message);
/* Before 23.02 slurmctld passes no `message`. */
int job_modify(job_desc_msg_t *changes, void *record, uint32_t uid, char **message);

/* Later releases call from several threads at once. */
static GMutex lock;

int init(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    gf_submit_site_get();
    return SLURM_SUCCESS;
}

int fini(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    gf_submit_site_forget();
    return SLURM_SUCCESS;
}

static gboolean is_administrator(uint32_t uid)
{
    return uid == 0 || uid == slurm_conf.slurm_user_id;
}

static void log_about(const char *what, uint32_t uid, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    slurm_info("gpufence: %s uid %u: %s", what, uid, printable);
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    const GfSite *site = gf_submit_site_get();
    if (!site)
        return SLURM_SUCCESS;

    uint32_t owner = is_administrator(uid) && job->user_id < NO_VAL ? job->user_id : uid;
    GfJobRequest request = gf_description_read(job);
    request.submitter.user = gf_submit_site_exempt_user(owner);
    g_autoptr(GfRuling) ruling = gf_ruling_judge(site, &request);
    if (ruling->doubt)
        log_about("a job of", owner, ruling->doubt);
    GF_FOREACH (const char, line, ruling->messages)
        gf_description_tell(message, line);
    if (ruling->outcome == GF_RULING_REFUSE) {
        log_about("refused a job of", owner, ruling->messages->pdata[0]);
        return ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    }
    gf_description_amend(job, ruling);
    return SLURM_SUCCESS;
}

int job_modify(job_desc_msg_t *changes, G_GNUC_UNUSED void *record, uint32_t uid, char **message)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    const GfSite *site = gf_submit_site_get();
    if (!site || is_administrator(uid))
        return SLURM_SUCCESS;

    GfJobUpdate update = gf_description_read_update(changes);
    update.user = gf_submit_site_exempt_user(uid);
    const char *objection = gf_update_objection(site, &update);
    if (!objection)
        return SLURM_SUCCESS;
    log_about("refused an update by", uid, objection);
    g_autofree char *line = g_strconcat(objection, "; cancel the job and submit it again", NULL);
    if (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
        gf_description_tell(message, line);
    return ESLURM_ACCESS_DENIED;
}
