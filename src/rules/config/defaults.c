/* Defaults and limits with which Slurm refuses a job that asks for nothing but a GPU. */
#include "rules/config/plain-job.h"

#include "model/effective.h"
#include "model/gres.h"

#define MAX_THREADS_PER_CORE 8
#define REFUSAL "\"Requested node configuration is not available\""

static void quote_memory(GfFinding *finding, const GfNodeSpec *spec)
{
    if (spec->memory_pair)
        gf_finding_quote(finding, spec->memory_pair->span, "%" PRId64 " MiB for jobs",
                         spec->usable_memory);
    else
        gf_finding_quote(finding, spec->statement->pairs[0].span, "RealMemory is unset, so 1 MiB");
}

/* A submit plugin may give jobs other amounts than the defaults. */
static GfSeverity allow_for_plugins(const GfConfig *config, GfSeverity severity)
{
    return gf_effective_has_other_submit_plugin(config) ? GF_SEVERITY_WARNING : severity;
}

static void explain_misfit(GfFinding *finding, const GfPartition *partition, const GfNodeSpec *spec,
                           const GfPlainJob *job)
{
    gboolean is_memory = g_str_equal(job->unit, "MiB");
    gf_finding_quote(finding, job->misfit->span, "in partition %s the job needs %" PRId64 " %s",
                     partition->name, job->needs, job->unit);
    if (is_memory && job->cpus_by && job->misfit == job->memory_by && !job->limit &&
        partition->defaults.memory_per_cpu)
        gf_finding_quote(finding, job->cpus_by->span, "gives it %" PRId64 " CPUs", job->cpus);
    if (job->limit && job->limit != job->misfit)
        gf_finding_quote(finding, job->limit->span, "the limit");
    if (is_memory && (!job->limit || partition->gives_all_memory))
        quote_memory(finding, spec);
    else if (!is_memory && job->has == spec->usable_cpus)
        gf_finding_quote(finding, spec->statement->pairs[0].span, "%" PRId64 " CPUs for jobs",
                         job->has);
}

static gboolean lacks_default(const GfPartition *partition, const GfPlainJob *job)
{
    return partition->gives_all_memory && job->limit && job->limit == partition->pairs.max_memory;
}

static GfFinding *report_misfit(GfCheck *check, const GfPartition *partition,
                                const GfMembers *members, const GfPlainJob *job, gboolean fits_none)
{
    const GfConfig *config = check->config;
    gboolean has_no_default = lacks_default(partition, job);
    /* Some sites leave the default out so that each job must name its memory. */
    GfSeverity severity = fits_none && !has_no_default ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING;
    GfFinding *finding = gf_members_report(
        check, members, allow_for_plugins(config, severity),
        has_no_default ? "a job without --mem asks for all the memory of " GF_NODES
                         ", which is past the limit, so it cannot start"
                       : "a job that asks only for a GPU cannot start on " GF_NODES
                         ", as the defaults give it too much");
    explain_misfit(finding, partition, members->spec, job);
    if (fits_none && !job->limit)
        gf_finding_fact(finding, "Slurm says", REFUSAL);
    if (gf_effective_has_other_submit_plugin(config))
        gf_finding_fact(finding, "unless", "a job_submit plugin gives each job other amounts");
    return finding;
}

static void add_fix(GfFinding *finding, const GfConfig *config, const GfPartition *partition,
                    const GPtrArray *all_members, const GfPlainJob *job)
{
    const GfPartitionPairs *pairs = &partition->pairs;
    if (lacks_default(partition, job) || job->misfit == pairs->memory) {
        gf_plain_job_add_default(finding, config, partition, all_members);
    } else if (job->misfit == pairs->memory_per_gpu || job->misfit == pairs->cpus_per_gpu) {
        gf_plain_job_lower_per_gpu(finding, partition, all_members, job->misfit);
    } else {
        gf_finding_step(finding, "raise the limit, and run `scontrol reconfigure`");
    }
}

static gboolean is_judged(const GfMembers *members)
{
    return members->gpus > 0 && members->spec->usable_memory > 1 &&
           !gf_plain_job_has_refused_pair(members->spec);
}

static void check_partition(GfCheck *check, const GfPartition *partition, const GPtrArray *all)
{
    gboolean fits_none = !partition->lacks_nodes;
    GF_FOREACH (const GfMembers, members, all)
        if (members->gpus > 0)
            fits_none &= gf_plain_job(check->config, partition, members).misfit != NULL;
    const GfFinding *fixed = NULL;
    GF_FOREACH (const GfMembers, members, all) {
        GfPlainJob job = gf_plain_job(check->config, partition, members);
        if (!is_judged(members) || !job.misfit)
            continue;
        GfFinding *finding = report_misfit(check, partition, members, &job, fits_none);
        if (finding != fixed)
            add_fix(finding, check->config, partition, all, &job);
        fixed = finding;
    }
}

static void check_cgroup_cap(GfCheck *check)
{
    const GfPair *cap = gf_config_find(check->config, GF_ROLE_CGROUP, "MaxRAMPercent");
    if (!cap || !g_regex_match_simple("^[0.]*$", cap->value, G_REGEX_RAW, 0) ||
        check->gpu_nodes->len == 0 ||
        gf_effective_constrains(check->config, "ConstrainRAMSpace") != GF_YES)
        return;
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_ERROR, check->gpu_nodes,
                        "no job can start on " GF_NODES ", as its cgroup has no memory");
    gf_finding_quote(finding, cap->span, "0 is a limit, not the lack of one");
    gf_finding_step(finding, "remove MaxRAMPercent, and restart slurmd");
    gf_finding_drop(finding, cap->span);
}

/* The smallest job gets a whole core, with all the threads that it is said to have. */
static void check_threads(GfCheck *check)
{
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        const GfPair *pair = gf_node_spec_find(group->spec, "ThreadsPerCore");
        if (!pair || group->spec->threads_per_core <= MAX_THREADS_PER_CORE ||
            gf_gres_count(group->spec->gres, "gpu") == 0)
            continue;
        GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, group->names,
                                             "jobs may not start on " GF_NODES
                                             ", as no processor has so many threads in a core");
        gf_finding_quote(finding, pair->span, "this counts one core's threads, most often 1 or 2");
        gf_finding_step(
            finding,
            "declare what `slurmd -C` prints on the node, and restart slurmctld and slurmd");
    }
}

void gf_rule_default_too_large(GfCheck *check)
{
    check_threads(check);
    check_cgroup_cap(check);
    if (!gf_plain_job_is_known(check))
        return;
    g_autoptr(GHashTable) cache = gf_members_cache_new();
    GF_FOREACH (const GfPartition, partition, check->config->partitions)
        if (!partition->pairs.closed)
            check_partition(check, partition, gf_members_of(cache, partition));
}

static void report_undeclared(GfCheck *check, const GfPartition *partition,
                              const GfMembers *members)
{
    const GfConfig *config = check->config;
    GfPlainJob job = gf_plain_job(config, partition, members);
    gboolean is_refused = job.misfit && g_str_equal(job.unit, "MiB");
    gboolean is_held =
        job.memory > 0 && gf_effective_constrains(config, "ConstrainRAMSpace") == GF_YES;
    if (job.memory > 0 && !config->files[GF_ROLE_CGROUP].complete)
        gf_check_skip(check, "cgroup.conf is unknown, and may hold jobs to that memory");
    GfFinding *finding = gf_members_report(
        check, members,
        is_refused || is_held ? allow_for_plugins(config, GF_SEVERITY_ERROR) : GF_SEVERITY_WARNING,
        is_refused ? "Slurm refuses jobs for " GF_NODES ", which it takes to have 1 MiB of memory"
        : is_held  ? "Slurm takes " GF_NODES " to have 1 MiB of memory, so one job runs there at a "
                     "time, with next to none"
                   : "Slurm takes " GF_NODES
                    " to have 1 MiB of memory, and refuses each job that asks for more");
    quote_memory(finding, members->spec);
    if (is_refused) {
        gf_finding_quote(finding, job.misfit->span, "a job needs %" PRId64 " MiB", job.needs);
        gf_finding_fact(finding, "Slurm says", REFUSAL);
    }
    gf_finding_step(finding, "set RealMemory a little below what `slurmd -C` prints on the node, "
                             "and restart slurmctld and slurmd");
}

void gf_rule_memory_undeclared(GfCheck *check)
{
    /* Until 20.02, this made Slurm go by what each node reports. */
    const GfPair *fast = gf_config_find(check->config, GF_ROLE_SLURM, "FastSchedule");
    if (!gf_plain_job_is_known(check) || g_strcmp0(gf_pair_value(fast), "0") == 0)
        return;
    g_autoptr(GHashTable) cache = gf_members_cache_new();
    GF_FOREACH (const GfPartition, partition, check->config->partitions) {
        const GPtrArray *all = gf_members_of(cache, partition);
        GF_FOREACH (const GfMembers, members, all)
            if (!partition->pairs.closed && members->gpus > 0 &&
                members->spec->usable_memory <= 1 && !gf_plain_job_has_refused_pair(members->spec))
                report_undeclared(check, partition, members);
    }
}
