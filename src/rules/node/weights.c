/* Whether a core that two jobs share is divided evenly on this node. */
#include "rules/check.h"

#include "model/effective.h"
#include "policy/sharing.h"

static const GfPartition *find_sharing_partition(const GfCheck *check)
{
    GF_FOREACH (const GfPartition, declared, check->config->partitions) {
        const GfPartition *partition = gf_partition_in_effect(declared);
        if (partition->shares_cpus && !partition->whole_nodes && !partition->pairs.closed &&
            g_ptr_array_find(partition->nodes, check->view->node, NULL))
            return partition;
    }
    return NULL;
}

void gf_rule_shared_cores_uneven(GfCheck *check)
{
    const GfMachine *machine = check->snapshot->machine;
    GfYesNo is_weighed = gf_sharing_has_weights(check->config, machine->host->cgroup_version);
    GfYesNo is_confined = gf_effective_constrains(check->config, "ConstrainCores");
    gboolean is_off = !machine->fence || machine->fence->mode == GF_MODE_OFF;
    /* Gang scheduling runs the jobs of a core in turn. */
    if (is_weighed == GF_NO || (is_confined == GF_YES && !is_off) || machine->gpus->len == 0 ||
        gf_effective_has_gang(check->config))
        return;
    const GfPartition *partition = find_sharing_partition(check);
    if (!partition)
        return;
    if (is_weighed == GF_UNSURE || (is_confined == GF_UNSURE && !is_off)) {
        gf_check_skip(check, "it is not known which cgroups the node's jobs get");
        return;
    }
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_WARNING, check->view->name,
                           "on " GF_NODES ", a wide job that shares cores with busy, narrow ones "
                           "is slowed far more than twofold");
    gf_finding_quote(finding, partition->pairs.sharing->span,
                     "Slurm gives each job the same weight");
    if (is_confined == GF_NO)
        gf_finding_step(finding, GF_SHARING_CONFINE_CORES);
    if (is_off)
        gf_finding_step(finding, "run `gpufence setup watch`, whose plugin weighs each job by its "
                                 "CPUs under `audit` and `enforce`");
}
