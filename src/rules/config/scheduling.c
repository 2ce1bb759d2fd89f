/* Choices in slurm.conf that leave GPU nodes open to the wrong jobs, or to their remains. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"

void gf_rule_memory_unscheduled(GfCheck *check)
{
    const GfConfig *config = check->config;
    const GfPair *type = gf_config_find(config, GF_ROLE_SLURM, "SelectType");
    const GfPair *parameters = gf_config_find(config, GF_ROLE_SLURM, "SelectTypeParameters");
    /* Where nothing limits memory, memory-unconstrained says it all. Whole nodes need no count. */
    if (!gf_check_has_gpu_nodes(check) || !parameters ||
        gf_text_list_has(gf_pair_value(type), "select/linear") ||
        gf_effective_constrains(config, "ConstrainRAMSpace") == GF_NO ||
        gf_effective_schedules_memory(config) != GF_NO)
        return;
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_NOTE, check->gpu_nodes,
                                         "the jobs on " GF_NODES
                                         " may together be given more memory than a node has");
    gf_finding_quote(finding, parameters->span, "memory is not counted");
    gf_finding_step(finding, "use CR_Core_Memory or CR_CPU_Memory, and set DefMemPerCPU");
}

void gf_rule_jobs_untracked(GfCheck *check)
{
    if (!gf_check_has_gpu_nodes(check))
        return;
    GfYesNo tracked = gf_effective_proctrack_cgroup(check->config);
    if (tracked == GF_UNSURE)
        gf_check_skip(check, GF_SKIP_PART_MISSING);
    if (tracked != GF_NO)
        return;
    const GfPair *pair = gf_config_find(check->config, GF_ROLE_SLURM, "ProctrackType");
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, check->gpu_nodes,
                        "a process on " GF_NODES " can outlive its job, and keep the job's GPU");
    gf_finding_quote(finding, pair->span, "loses any process that detaches itself");
    gf_finding_step(finding,
                    "set ProctrackType=proctrack/cgroup, and restart slurmd on idle nodes");
    gf_finding_edit(finding, gf_pair_value_span(pair), "proctrack/cgroup");
}

static gboolean has_only_gpu_nodes(const GfPartition *partition)
{
    GF_FOREACH (const GfNode, node, partition->nodes)
        if (gf_gres_count(node->spec->gres, "gpu") == 0)
            return FALSE;
    return partition->nodes->len > 0;
}

void gf_rule_partition_open(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    /* Where every node has GPUs such jobs have nowhere else to go, and confined they do no harm. */
    if (check->gpu_nodes->len >= check->config->nodes->len &&
        gf_effective_constrains(check->config, "ConstrainDevices") != GF_NO)
        return;

    /* Partitions of ALL nodes share one array, whose names need listing only once. */
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfPartition, partition, check->config->partitions) {
        gboolean is_listed = g_hash_table_contains(listed, partition->nodes);
        if (!partition->up || (!is_listed && !has_only_gpu_nodes(partition)))
            continue;
        g_autoptr(GfSubmitRules) rules =
            gf_submit_rules_for(check->snapshot->settings->submit, partition->name);
        if (gf_effective_has_our_submit_plugin(check->config) &&
            rules->no_gpu == GF_RESPONSE_REJECT)
            continue;
        if (gf_effective_has_other_submit_plugin(check->config) || partition->qos) {
            gf_check_skip(check, "a job_submit plugin or a QOS may or may not refuse such jobs");
            continue;
        }
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < (is_listed ? 1 : partition->nodes->len); i++)
            g_ptr_array_add(names, (gpointer)((const GfNode *)partition->nodes->pdata[i])->name);
        g_hash_table_add(listed, partition->nodes);

        GfFinding *finding = gf_check_report(check, GF_SEVERITY_NOTE, names,
                                             "a partition of GPU nodes (" GF_NODES
                                             ") accepts jobs that ask for no GPU");
        gf_finding_quote(finding, partition->statement->pairs[0].span, "%s", "");
        gf_finding_step(
            finding, "if such jobs belong elsewhere, set no_gpu = reject for the submit policy, or "
                     "give the partition a QOS with MinTRESPerJob=gres/gpu=1");
    }
}
