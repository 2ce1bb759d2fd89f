/* How jobs use their own GPUs, as gpufenced has measured it. */
#include "rules/check.h"

#include "base/numbers.h"

/* A job that began so shortly before the last scan may be missing from it. */
#define LAUNCH_SECONDS 60

/* The GfJobGpu of each job. NULL if there is no report, which matters only if a job is concerned.
 */
static const GPtrArray *list_uses(GfCheck *check, gboolean (*is_concerned)(const GfJobOnNode *))
{
    const GfMachine *machine = check->snapshot->machine;
    if (machine->use)
        return machine->use->gpus;
    gboolean matters = !check->cluster || !check->cluster->has_jobs || check->cluster->jobs_hidden;
    GF_FOREACH (const GfJobOnNode, job, gf_cluster_jobs_on_node(check->index, machine->node))
        matters |= is_concerned(job);
    if (matters)
        gf_check_skip(check, machine->sees_all ? "gpufenced and the fence are not measuring use"
                                               : GF_PROCESSES_HIDDEN);
    return NULL;
}

static gboolean is_suspended(const GfCheck *check, const GfJobGpu *use)
{
    const GfJob *job = gf_cluster_job(check->index, use->job);
    return job && job->state == GF_JOB_SUSPENDED;
}

static void skip_unseen_jobs(GfCheck *check, const GfMachine *machine)
{
    GF_FOREACH (const GfJobOnNode, job, gf_cluster_jobs_on_node(check->index, machine->node)) {
        gboolean is_seen = !gf_job_on_node_has_gpu(job) || job->job->started == GF_UNKNOWN ||
                           job->job->started > machine->use->time - LAUNCH_SECONDS;
        GF_FOREACH (const GfJobGpu, use, machine->use->gpus)
            is_seen |= use->job == job->job->id;
        if (!is_seen)
            gf_check_skip(check, "a job is not measured, as the fence has seen no step of it");
    }
}

void gf_rule_gpu_idle(GfCheck *check)
{
    const GPtrArray *uses = list_uses(check, gf_job_on_node_has_gpu);
    if (!uses)
        return;
    skip_unseen_jobs(check, check->snapshot->machine);
    GF_FOREACH (const GfJobGpu, use, uses) {
        if (use->state == GF_USE_UNKNOWN)
            gf_check_skip(check, "the use of a job's GPU could not be measured");
        if (!use->idle || is_suspended(check, use))
            continue;
        g_autofree char *idle = gf_job_gpu_describe_idle(use);
        GfFinding *finding = gf_check_report_on(check, GF_SEVERITY_WARNING, use->node,
                                                "a job on " GF_NODES " leaves a GPU idle");
        gf_numbers_add(finding->jobs, use->job);
        gf_finding_fact(finding, "idle", "%s: job %" PRId64 " (%s) has not used %s", use->node,
                        use->job, use->user, idle);
        gf_finding_step(finding, "ask the owner to end the job, or to ask for fewer GPUs");
    }
}

void gf_rule_shard_over_memory(GfCheck *check)
{
    const GPtrArray *uses = list_uses(check, gf_job_on_node_has_parts);
    if (!uses)
        return;
    GF_FOREACH (const GfJobGpu, use, uses) {
        if (use->is_part && use->memory != 0 &&
            (use->memory == GF_UNKNOWN || gf_job_gpu_memory_limit(use) == GF_UNKNOWN))
            gf_check_skip(check, "a job's GPU memory, or its part of the card, is not known");
        if (!gf_job_gpu_is_over_memory(use))
            continue;
        g_autofree char *amount = gf_job_gpu_describe_memory(use);
        GfFinding *finding = gf_check_report_on(
            check, GF_SEVERITY_WARNING, use->node,
            "a job on " GF_NODES " takes more of a card's memory than its shards stand for");
        gf_numbers_add(finding->jobs, use->job);
        gf_finding_fact(finding, "over", "%s: job %" PRId64 " (%s) has %s", use->node, use->job,
                        use->user, amount);
        gf_finding_step(finding, "ask the owner to request more shards, or to use less memory");
    }
}
