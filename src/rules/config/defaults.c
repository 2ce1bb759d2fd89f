/* Defaults and limits with which Slurm refuses a job that asks for nothing but a GPU. */
#include "rules/config/plain-job.h"

#include "model/effective.h"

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

void gf_rule_default_too_large(GfCheck *check)
{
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
