/* Idle GPUs that no job can be given, because the node's CPUs or memory are taken, or all of it. */
#include "rules/check.h"

#include "base/numbers.h"
#include "base/text.h"
#include "policy/census.h"

static void blame_settings(GfFinding *finding, const GfNodeCensus *node)
{
    for (guint i = 0; i < node->excused->len; i++) {
        const GfCulprit *job = &g_array_index(node->excused, GfCulprit, i);
        const GfPair *pair = gf_census_excuse(node, job);
        if (job->partition->whole_nodes) {
            gf_finding_add_whole_nodes(finding, job->partition);
        } else if (pair) {
            gf_finding_quote(finding, pair->span, "gives jobs more than their GPUs' shares");
            gf_finding_step(finding, "change %s, so that each GPU keeps its share", pair->key);
        } else {
            gf_finding_quote(finding, job->partition->statement->pairs[0].span,
                             "has no DefMemPer*, so a job without --mem gets all the memory");
            gf_finding_step(finding, "set DefMemPerCPU or DefMemPerGPU");
        }
    }
}

static void report_whole_node(GfCheck *check, const GfNodeCensus *node)
{
    gint64 gpus = node->gpus.by_state[GF_GPU_STRANDED];
    if (node->excused->len > 0) {
        blame_settings(
            gf_check_report_on(check, GF_SEVERITY_NOTE, node->state->name,
                               "%" PRId64 " GPU%s on " GF_NODES " went to a job that did "
                               "not ask for as many, as its partition gives out whole nodes",
                               gpus, gf_plural(gpus)),
            node);
        return;
    }
    const GfCulprit *culprit = &g_array_index(node->culprits, GfCulprit, 0);
    g_autofree char *job = gf_job_describe(culprit->job);
    GfFinding *finding = gf_check_report_on(
        check, GF_SEVERITY_NOTE, node->state->name,
        "%" PRId64 " GPU%s on " GF_NODES " went to a whole-node job that did not ask for as many",
        gpus, gf_plural(gpus));
    gf_finding_fact(finding, "taken by", "%s asked for %" PRId64 " of %" PRId64 " GPUs on %s", job,
                    culprit->gpus, node->gpus.total, node->state->name);
    gf_numbers_add(finding->jobs, culprit->job->id);
    if (!check->config->files[GF_ROLE_SLURM].complete && check->config->partitions->len == 0)
        gf_finding_fact(finding, "unless",
                        "its partition gives out whole nodes; slurm.conf or `scontrol show "
                        "partition` would tell");
    gf_finding_step(finding, "leave out --exclusive, or use all of the node's GPUs");
}

static void blame_jobs(GfFinding *finding, const GfNodeCensus *node)
{
    gboolean by_cpus = node->cause == GF_CAUSE_CPUS;
    for (guint i = 0; i < node->culprits->len; i++) {
        const GfCulprit *culprit = &g_array_index(node->culprits, GfCulprit, i);
        g_autofree char *job = gf_job_describe(culprit->job);
        gf_finding_fact(finding, "taken by", "%s has %" PRId64 " %s for %" PRId64 " GPU%s on %s",
                        job, by_cpus ? culprit->cpus : culprit->memory, by_cpus ? "CPUs" : "MiB",
                        culprit->gpus, gf_plural(culprit->gpus), node->state->name);
        gf_numbers_add(finding->jobs, culprit->job->id);
    }
}

static void report_starved(GfCheck *check, const GfNodeCensus *node)
{
    gint64 gpus = node->gpus.by_state[GF_GPU_STRANDED];
    gint64 free = gpus + node->gpus.by_state[GF_GPU_USABLE];
    gboolean is_idle = node->state->cpus_allocated == 0, by_cpus = node->cause == GF_CAUSE_CPUS;
    GfFinding *finding = gf_check_report_on(
        check, is_idle ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING, node->state->name,
        "%" PRId64 " idle GPU%s on " GF_NODES " cannot be used, for want of %s%s", gpus,
        gf_plural(gpus), gf_cause_words[node->cause], is_idle ? ", even with no job running" : "");
    gf_finding_fact(finding, "free",
                    "%" PRId64 " GPU%s and %" PRId64 " %s; a GPU needs %" PRId64 "%s", free,
                    gf_plural(free), by_cpus ? node->free_cpus : node->free_memory,
                    by_cpus ? "CPUs" : "MiB", by_cpus ? node->share.cpus : node->share.memory,
                    (by_cpus ? node->cpus_from : node->memory_from) == GF_SHARE_FROM_PARTITION
                        ? ", its partition's default"
                        : "");
    blame_jobs(finding, node);
    blame_settings(finding, node);
    if (node->excused->len > 0 && node->culprits->len == 0)
        return;

    if (is_idle)
        gf_finding_step(finding, "if a GPU can do with less, lower [share] in gpufence.conf");
    else if (by_cpus)
        gf_finding_step(finding, "ask for fewer CPUs per GPU; from Slurm 24.05, "
                                 "RestrictedCoresPerGPU keeps cores for each GPU");
    else
        gf_finding_step(
            finding,
            "ask for less memory per GPU; set DefMemPerGPU, as a job may otherwise get it all");
    if (!is_idle)
        gf_finding_step(finding, "the submit policy can warn of such jobs or refuse them; "
                                 "`gpufence stranded --since 30d` shows which");
}

void gf_rule_gpu_stranded(GfCheck *check)
{
    if (!check->cluster->has_nodes)
        gf_check_skip(check, "there are no node records");

    GF_FOREACH (const GfNodeState, state, check->cluster->nodes) {
        g_autoptr(GfNodeCensus) node = gf_census_of_node(check->snapshot, check->index, state);
        if (!node)
            continue;
        if (node->gpus.by_state[GF_GPU_UNKNOWN] > 0)
            gf_check_skip(check, GF_CENSUS_AMBIGUOUS);
        else if (node->gpus.by_cause[GF_CAUSE_WHOLE_NODE] > 0)
            report_whole_node(check, node);
        else if (node->gpus.by_state[GF_GPU_STRANDED] > 0)
            report_starved(check, node);
        else if (!check->cluster->has_jobs && state->cpus_allocated >= state->cpus &&
                 node->gpus.by_state[GF_GPU_IN_USE] == node->gpus.total)
            gf_check_skip(check, "there are no job records");
        else if (node->jobs_per_core > 1 && state->cpus_allocated > 0 &&
                 (!check->cluster->has_jobs || check->cluster->jobs_hidden))
            gf_check_skip(check, "cores are shared, and not all job records are seen");
    }
}
