/* job_submit_gpufence.so: slurmctld's way into the submit policy. */
#include "base/text.h"
#include "programs/submit/exempt-users.h"
#include "programs/submit/job-description.h"
#include "programs/submit/submit-site.h"

#include <slurm/slurm_errno.h>

const char plugin_name[] = "gpufence submit policy";
const char plugin_type[] = "job_submit/gpufence";
uint32_t plugin_version = SLURM_VERSION_NUMBER;
/* Tells `gpufence check` that this plugin stops no slurmctld, whatever its release. */
const char gf_fails_open = 1;

int init(void);
int fini(void);
int job_submit(job_desc_msg_t *job, uint32_t uid, char **message);
/* Before 23.02 slurmctld passes no `message`. */
int job_modify(job_desc_msg_t *changes, void *record, uint32_t uid, char **message);

/* Later releases call from several threads at once. */
static GMutex lock;

static uint32_t built_for;

/*
 * slurmctld exits unless a submit plugin names its very release, so the plugin names the one that
 * loads it. Slurm's public structs keep their layout within a series, and only there is it active.
 */
__attribute__((constructor)) static void take_release_of_slurmctld(void)
{
    built_for = plugin_version;
    uint32_t release = gf_slurmctld_release();
    if (release)
        plugin_version = release;
}

static gboolean fits_slurmctld(void)
{
    return SLURM_VERSION_MAJOR(built_for) == SLURM_VERSION_MAJOR(plugin_version) &&
           SLURM_VERSION_MINOR(built_for) == SLURM_VERSION_MINOR(plugin_version);
}

/* NULL if every job is to be accepted as it is. */
static const GfSite *get_site(void)
{
    return fits_slurmctld() ? gf_submit_site_get() : NULL;
}

int init(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!fits_slurmctld() && slurm_error)
        slurm_error("gpufence: the submit plugin was built for Slurm %u.%02u; accepting every job "
                    "until gpufence is built for this release",
                    SLURM_VERSION_MAJOR(built_for), SLURM_VERSION_MINOR(built_for));
    get_site();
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

/* The user may turn out to be exempt. */
static gboolean is_too_soon_to_judge(uint32_t uid)
{
    if (!gf_exempt_is_pending())
        return FALSE;
    log_about("a request of", uid, "accepted unjudged: exempt_users are still being looked up");
    return TRUE;
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    const GfSite *site = get_site();
    if (!site || is_too_soon_to_judge(uid))
        return SLURM_SUCCESS;
    if (gf_submit_site_lacks_nodes()) {
        log_about("a job of", uid, "accepted unjudged: not all dynamic nodes are known yet");
        return SLURM_SUCCESS;
    }

    uint32_t owner = is_administrator(uid) && job->user_id < NO_VAL ? job->user_id : uid;
    GfJobRequest request = gf_description_read(job);
    request.submitter.user = gf_exempt_name(owner);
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
    const GfSite *site = get_site();
    if (!site || is_administrator(uid) || is_too_soon_to_judge(uid))
        return SLURM_SUCCESS;

    GfJobUpdate update = gf_description_read_update(changes);
    update.user = gf_exempt_name(uid);
    const char *objection = gf_update_objection(site, &update);
    if (!objection)
        return SLURM_SUCCESS;
    log_about("refused an update by", uid, objection);
    g_autofree char *line = g_strconcat(objection, "; cancel the job and submit it again", NULL);
    if (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
        gf_description_tell(message, line);
    return ESLURM_ACCESS_DENIED;
}
