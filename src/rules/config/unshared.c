/* Why only one job runs on each GPU node, as far as the files show it. */
#include "rules/config/plain-job.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"

#define ALL_WHOLE "only one job runs at a time on " GF_NODES ", however few GPUs it asks for"
#define SOME_WHOLE                                                                                 \
    "one partition gives each job a whole node of " GF_NODES ", however few GPUs it asks for"

static gboolean has_room_for_two(const GfMembers *members)
{
    return members->gpus > 1 || gf_gres_count_shared(members->spec->gres) > 1;
}

static GfFinding *report_no_default(GfCheck *check, const GfPartition *partition,
                                    const GfMembers *members)
{
    GfFinding *finding = gf_members_report(check, members, GF_SEVERITY_WARNING,
                                           "only one job runs at a time on " GF_NODES
                                           ", as one without --mem takes all the memory");
    const GfPartitionPairs *pairs = &partition->pairs;
    if (pairs->unit)
        gf_finding_quote(finding, pairs->unit->span, "memory is scheduled");
    else
        gf_finding_fact(finding, "slurm.conf",
                        "has no SelectTypeParameters, so memory is scheduled");
    const GfPair *zero = pairs->memory ? pairs->memory : pairs->memory_per_gpu;
    gf_finding_quote(finding, (zero ? zero : partition->statement->pairs)->span, "%s",
                     zero ? "0 stands for all" : "no DefMemPerCPU, DefMemPerGPU or DefMemPerNode");
    if (members->gpus > 1)
        gf_finding_fact(finding, "idle",
                        "%" PRId64 " of a node's %" PRId64 " GPUs, beside a job with one",
                        members->gpus - 1, members->gpus);
    return finding;
}

static GfFinding *report_large_default(GfCheck *check, const GfMembers *members, const GfPair *pair,
                                       gint64 takes, gint64 has, const char *unit)
{
    GfFinding *finding =
        gf_members_report(check, members, GF_SEVERITY_WARNING,
                          "only one job runs at a time on " GF_NODES ", unless it asks for less");
    gf_finding_quote(finding, pair->span, "a job with one GPU takes %" PRId64 " of %" PRId64 " %s",
                     takes, has, unit);
    return finding;
}

static void check_cpus(GfCheck *check, const GfPartition *partition, const GPtrArray *all,
                       const GfMembers *members, const GfPlainJob *job, gboolean *is_fixed)
{
    const GfPartitionPairs *pairs = &partition->pairs;
    if (job->cpus_by && job->cpus_by == pairs->cpus_per_gpu) {
        GfFinding *finding =
            report_large_default(check, members, job->cpus_by, job->cpus, job->cpu_room, "CPUs");
        if (!*is_fixed)
            gf_plain_job_lower_per_gpu(finding, partition, all, job->cpus_by);
        *is_fixed = TRUE;
        return;
    }
    gboolean is_limited = job->cpu_room < members->spec->usable_cpus;
    const GfPair *limit = pairs->max_cpus ? pairs->max_cpus : pairs->max_cpus_per_socket;
    const GfPair *cause = job->cpus_by ? job->cpus_by : is_limited ? limit : NULL;
    GfFinding *finding = gf_members_report(check, members, GF_SEVERITY_WARNING,
                                           "only one job runs at a time on " GF_NODES
                                           ", as the smallest leaves too few CPUs");
    if (cause)
        gf_finding_quote(finding, cause->span, "a job takes %" PRId64 " of %" PRId64 " CPUs",
                         job->cpus, job->cpu_room);
    gf_finding_quote(finding, members->spec->statement->pairs[0].span, "%" PRId64 " CPU%s for jobs",
                     members->spec->usable_cpus, gf_plural(members->spec->usable_cpus));
    if (!cause)
        gf_finding_step(finding, "declare the sockets and cores that `slurmd -C` prints on the "
                                 "node, and restart slurmctld and slurmd");
    else if (cause == pairs->unit)
        gf_finding_step(finding, "use CR_Core in place of CR_Socket, and restart slurmctld");
    else
        gf_finding_step(finding, "raise %s, and run `scontrol reconfigure`", cause->key);
}

static void check_defaults(GfCheck *check, const GfPartition *partition, const GPtrArray *all)
{
    const GfConfig *config = check->config;
    gboolean has_memory_fix = FALSE, has_cpu_fix = FALSE;
    GF_FOREACH (const GfMembers, members, all) {
        const GfNodeSpec *spec = members->spec;
        GfPlainJob job = gf_plain_job(config, partition, members);
        if (!has_room_for_two(members) || job.misfit || gf_plain_job_has_refused_pair(spec))
            continue;
        if (gf_plain_job_counts_memory(config, partition) == GF_UNSURE)
            gf_check_skip(check, "whether memory is scheduled depends on the release; give "
                                 "--slurm-version");
        gboolean is_per_gpu = job.memory_by && job.memory_by == partition->pairs.memory_per_gpu;
        if (spec->usable_memory <= 1 || job.memory * 2 <= spec->usable_memory ||
            (is_per_gpu && members->gpus == 1)) {
            if (members->gpus > 1 && !partition->shares_cpus && job.cpus * 2 > job.cpu_room)
                check_cpus(check, partition, all, members, &job, &has_cpu_fix);
            continue;
        }

        const GfPair *pair = job.memory_by;
        GfFinding *finding = !pair || (partition->gives_all_memory && !is_per_gpu)
                                 ? report_no_default(check, partition, members)
                                 : report_large_default(check, members, pair, job.memory,
                                                        spec->usable_memory, "MiB");
        if (gf_effective_has_other_submit_plugin(config))
            gf_finding_fact(finding, "unless", "a job_submit plugin gives each job other amounts");
        if (!has_memory_fix && is_per_gpu)
            gf_plain_job_lower_per_gpu(finding, partition, all, job.memory_by);
        else if (!has_memory_fix)
            gf_plain_job_add_default(finding, config, partition, all);
        has_memory_fix = TRUE;
    }
}

void gf_rule_default_takes_node(GfCheck *check)
{
    if (!gf_plain_job_is_known(check))
        return;
    g_autoptr(GHashTable) cache = gf_members_cache_new();
    GF_FOREACH (const GfPartition, partition, check->config->partitions)
        if (!partition->pairs.closed && !partition->whole_nodes)
            check_defaults(check, partition, gf_members_of(cache, partition));
}

void gf_finding_add_whole_nodes(GfFinding *finding, const GfPartition *partition)
{
    const GfPair *pair = partition->pairs.whole_nodes;
    if (pair && !g_str_equal(pair->key, "SelectType")) {
        gf_finding_quote(finding, pair->span, "partition %s gives out whole nodes",
                         partition->name);
        if (pair->span.source->label)
            gf_finding_step(finding,
                            "run `scontrol update PartitionName=%s %s=NO`, and set the same in "
                            "slurm.conf, with SelectType=select/cons_tres",
                            partition->name, pair->key);
        else
            gf_finding_step(finding,
                            "set %s=NO, and run `scontrol reconfigure`; a job can still ask "
                            "for --exclusive",
                            pair->key);
        return;
    }
    if (pair)
        gf_finding_quote(finding, pair->span, "gives out whole nodes");
    else
        gf_finding_fact(finding, "slurm.conf",
                        "has no SelectType, which before Slurm 23.11 is select/linear");
    gf_finding_step(finding,
                    "set SelectType=select/cons_tres and SelectTypeParameters=CR_Core_Memory, "
                    "and restart slurmctld and slurmd; that ends all jobs, running or not");
}

/* A change of SelectType costs every job, so that one is left to the administrator. */
static void report_whole_nodes(GfCheck *check, const GfPartition *partition,
                               const GfMembers *members, gboolean is_shared_too)
{
    GfFinding *finding =
        gf_members_report(check, members, is_shared_too ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING,
                          is_shared_too ? SOME_WHOLE : ALL_WHOLE);
    gf_finding_add_whole_nodes(finding, partition);
    const GfPair *pair = partition->pairs.whole_nodes;
    if (pair && !is_shared_too && !g_str_equal(pair->key, "SelectType"))
        gf_finding_edit(finding, gf_pair_value_span(pair), "NO");
}

static void report_one_user(GfCheck *check, const GfPartition *partition, const GfMembers *members)
{
    const GfPair *pair = partition->pairs.one_user;
    GfFinding *finding = gf_members_report(check, members, GF_SEVERITY_NOTE,
                                           "only one user's jobs run at a time on " GF_NODES);
    gf_finding_quote(finding, pair->span, "%s", "");
    gf_finding_step(finding, "if users may share a node, set %s=NO", pair->key);
}

/* With no slurm.conf, the controller's records of nodes and partitions tell as much. */
static void check_records(GfCheck *check)
{
    GF_FOREACH (const GfNodeState, node, check->cluster->nodes) {
        const GfPartition *whole = NULL;
        gboolean is_shared_too = FALSE;
        GF_FOREACH (const char, name, node->partitions) {
            const GfPartition *partition =
                g_hash_table_lookup(check->config->partition_by_name, name);
            if (!partition || !partition->pairs.closed) {
                whole = partition && partition->whole_nodes ? partition : whole;
                is_shared_too |= !partition || !partition->whole_nodes;
            }
        }
        if (whole && gf_gres_count_in(node->gres, "gpu") > 1)
            gf_finding_add_whole_nodes(
                gf_check_report_on(check, is_shared_too ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING,
                                   node->name, is_shared_too ? SOME_WHOLE : ALL_WHOLE),
                whole);
    }
}

void gf_rule_partition_exclusive(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (!config->files[GF_ROLE_SLURM].source) {
        if (check->cluster)
            check_records(check);
        return;
    }
    gf_check_skip_unseen_nodes(check);
    if (!config->has_all_nodes)
        gf_check_skip(check, GF_SKIP_PART_MISSING);
    else if (!gf_config_find(config, GF_ROLE_SLURM, "SelectType") &&
             gf_effective_selects_linear(config) == GF_UNSURE)
        gf_check_skip(check, "there is no SelectType, and before Slurm 23.11 the default gives out "
                             "whole nodes; give --slurm-version");
    g_autoptr(GHashTable) cache = gf_members_cache_new();
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfPartition, partition, config->partitions) {
        const GPtrArray *all = gf_members_of(cache, partition);
        for (guint i = 0; !partition->whole_nodes && !partition->pairs.closed && i < all->len; i++)
            g_hash_table_add(shared, (gpointer)((const GfMembers *)all->pdata[i])->spec);
    }
    GF_FOREACH (const GfPartition, partition, config->partitions) {
        const GPtrArray *all = gf_members_of(cache, partition);
        GF_FOREACH (const GfMembers, members, all) {
            if (partition->pairs.closed || !has_room_for_two(members))
                continue;
            if (partition->whole_nodes && !partition->shares_cpus)
                report_whole_nodes(check, partition, members,
                                   g_hash_table_contains(shared, members->spec));
            else if (partition->pairs.one_user)
                report_one_user(check, partition, members);
        }
    }
}
