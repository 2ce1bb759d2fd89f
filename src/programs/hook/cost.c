#include "programs/hook/cost.h"

#include "base/moment.h"
#include "host/job-use.h"
#include "host/process.h"
#include "host/steps.h"
#include "ledger/cost-report.h"
#include "policy/job-cost.h"
#include "programs/hook/answer.h"

#include <time.h>
#include <unistd.h>

/* Seconds for which the last rate is taken to have held, should gpufenced have stopped. */
#define LONGEST_UNCOUNTED 30

/* As over ssh, or in a container that the guard did not start. The job's cgroup lacks that use. */
static gboolean may_have_worked_outside(const GfEntry *entry)
{
    GF_FOREACH (const GfEvent, visit, entry->visitors)
        if (visit->job <= 0 && visit->outcome != GF_OUTCOME_DENIED &&
            (visit->uid == entry->uid || visit->outcome != GF_OUTCOME_ALLOWED))
            return TRUE;
    return FALSE;
}

/* That of slurmstepd, our parent. */
static gint64 find_step_start(void)
{
    g_autoptr(GfProcess) stepd = gf_process_read(&gf_process_reader_bare, getppid());
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return stepd ? gf_now() - uptime.tv_sec + (gint64)stepd->start_time / sysconf(_SC_CLK_TCK)
                 : gf_now();
}

static char *sum_up(const GfEntry *entry, gboolean has_failed)
{
    g_autoptr(GfCostReport) report = gf_cost_report_read();
    GfJobCost *cost = gf_cost_report_find(report, entry);
    if (!cost)
        return NULL;
    /* Slurm removes a job's cgroup whenever it has no step, as between those of salloc. */
    gboolean has_lasted =
        gf_steps_have_script(entry->cgroup) || gf_steps_have_extern(entry->cgroup);
    gint64 since = has_lasted ? entry->since : find_step_start();
    GfJobEnd end = {gf_now(), gf_job_use_sample(entry->cgroup), since, has_failed};
    gf_job_cost_count(cost, MIN(end.time, cost->counted + LONGEST_UNCOUNTED));
    gf_job_cost_add_sample(cost, &end.sample, end.time);
    return gf_job_cost_sum_up(cost, &end);
}

void gf_cost_tell(GfLocalJob *job, gboolean has_failed)
{
    const GfEntry *entry = job->entry;
    if (!entry->has_stranded || entry->told_of_stranding || !entry->cgroup ||
        (job->state->settings && !gf_settings_tells_of_stranding(job->state->settings)) ||
        may_have_worked_outside(entry))
        return;
    g_autofree char *line = sum_up(entry, has_failed);
    if (!line || !gf_local_job_lock(job) || !job->entry || job->entry->told_of_stranding)
        return;
    gf_answer(GF_SAY_TELL, line);
    job->entry->told_of_stranding = TRUE;
    gf_entry_write(job->entry, NULL);
}
