/* Whether running jobs keep within what `reserve` charged them. */
#include "rules/check.h"

#include "base/numbers.h"
#include "model/gres.h"
#include "policy/spread.h"

static gboolean is_chargeable(const GfSite *site, const GfJob *job)
{
    const GfQueue *queue =
        job->partition ? g_hash_table_lookup(site->queue_by_name, job->partition) : NULL;
    GfSubmitter submitter = {job->user, job->account, job->qos, job->reservation};
    return queue && gf_queue_reserves(queue) && !gf_submit_rules_exempt(queue->rules, &submitter);
}

static void check_job_on_node(GfCheck *check, const char *node, const GfNodeType *shape,
                              const GfJobOnNode *job_on_node)
{
    GfDemand parts = {.shards = MIN(gf_gres_count(job_on_node->gres, "shard"), GF_DEMAND_LIMIT),
                      .mps = MIN(gf_gres_count(job_on_node->gres, "mps"), GF_DEMAND_LIMIT)};
    gint64 gpus = MIN(gf_gres_count(job_on_node->gres, "gpu"), shape->gpus);
    GfAmount allowed = gf_spread_earned(&parts, shape, gf_shape_kept_by_gres(shape), gpus);
    allowed.cpus += gf_gres_count(job_on_node->gres, GF_SPARE_CPUS);
    allowed.memory += gf_gres_count(job_on_node->gres, GF_SPARE_MEMORY);

    const GfAllocation *held = job_on_node->allocation;
    gboolean by_cpus = held->cpus > allowed.cpus;
    gboolean by_memory = shape->size.memory != GF_UNKNOWN && held->memory > allowed.memory;
    if (!by_cpus && !by_memory)
        return;
    g_autofree char *job = gf_job_describe(job_on_node->job);
    GfFinding *finding = gf_check_report_on(
        check, GF_SEVERITY_WARNING, node,
        "jobs on " GF_NODES " hold more than they were charged, so a GPU can lose its share");
    gf_numbers_add(finding->jobs, job_on_node->job->id);
    gf_finding_fact(finding, "holds",
                    "%s on %s: %" PRId64 " %s, of which its GPUs and its charge "
                    "cover %" PRId64,
                    job, node, by_cpus ? held->cpus : held->memory, by_cpus ? "CPUs" : "MiB",
                    by_cpus ? allowed.cpus : allowed.memory);
    gf_finding_step(finding, "if they were submitted under this policy and not resized, list "
                             "gpufence last in JobSubmitPlugins");
}

void gf_rule_reserve_undercharged(GfCheck *check)
{
    if (!gf_submit_rules_reserve(check->snapshot->settings->submit))
        return;
    if (!check->cluster->has_jobs || check->cluster->jobs_hidden)
        gf_check_skip(check, "not every job can be seen");
    g_autoptr(GfSite) site = gf_site_new(check->snapshot);
    const GPtrArray *nodes = gf_cluster_node_names(check->index);
    GF_FOREACH (const char, node, nodes) {
        const GfNodeType *shape = gf_site_shape_of(site, node);
        const GPtrArray *jobs_on_node = gf_cluster_jobs_on_node(check->index, node);
        if (!shape || shape->gpus == 0 || !gf_shape_has_spares(shape))
            continue;
        GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
            if (!job_on_node->allocation->exact || !job_on_node->job->partition)
                gf_check_skip(check, "the jobs' records lack their details; save them with "
                                     "`scontrol -d show job`");
            else if (is_chargeable(site, job_on_node->job))
                check_job_on_node(check, node, shape, job_on_node);
        }
    }
}
