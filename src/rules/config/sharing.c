/* OverSubscribe=FORCE on GPU nodes, as a site has set it by hand or changed things since. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "policy/sharing.h"

/* Empty unless the partition has FORCE, and starts ordinary jobs on parts of nodes. */
static GPtrArray *list_forced_gpu_nodes(GfCheck *check, const GfPartition *partition)
{
    GPtrArray *names = g_ptr_array_new();
    if (partition->forced_jobs == 0 || partition->whole_nodes || partition->pairs.closed)
        return names;
    gf_check_skip_unseen_nodes(check);
    GF_FOREACH (const GfNode, node, partition->nodes)
        if (gf_gres_count(node->spec->gres, "gpu") > 0)
            g_ptr_array_add(names, (gpointer)node->name);
    return names;
}

/* FORCE:1 under gang scheduling is how Slurm suspends one partition's jobs for another's. */
static gboolean applies(const GfConfig *config, const GfPartition *partition,
                        GfSharingHarmKind kind)
{
    if (kind == GF_SHARING_STACKED)
        return !gf_effective_has_gang(config);
    /* Weights depend on a node's cgroups, and have a rule of their own. */
    return partition->shares_cpus && kind != GF_SHARING_NO_GPUS && kind != GF_SHARING_UNEVEN;
}

static GfFinding *report(GfCheck *check, const GfSharingHarm *harm, const GPtrArray *nodes)
{
    if (harm->kind == GF_SHARING_STACKED)
        return gf_check_report(check, GF_SEVERITY_WARNING, harm->nodes,
                               "several FORCE partitions each give out the cores of " GF_NODES
                               ", so a core takes more jobs than any of them allows");
    if (harm->kind == GF_SHARING_SHUT_OUT)
        return gf_check_report(check, GF_SEVERITY_WARNING, harm->nodes,
                               "on " GF_NODES ", one job with shared cores keeps all jobs of "
                               "another partition off the free GPUs, and the reverse");
    return gf_check_report(
        check, harm->kind == GF_SHARING_PREEMPTION ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING, nodes,
        "the cores of " GF_NODES " are shared, but %s", harm->why);
}

static void quote_sharing(GfFinding *finding, const GfPartition *partition)
{
    if (partition->forced_jobs > 0)
        gf_finding_quote(finding, partition->pairs.sharing->span,
                         "a core takes %" PRId64 " job%s of partition %s", partition->forced_jobs,
                         gf_plural(partition->forced_jobs), partition->name);
    else
        gf_finding_quote(finding, partition->statement->pairs[0].span, "has no FORCE");
}

static void judge(GfCheck *check, const GfPartition *partition, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) harms =
        gf_sharing_harms(check->config, check->snapshot->settings, partition);
    GF_FOREACH (const GfSharingHarm, harm, harms) {
        if (harm->kind == GF_SHARING_UNSURE) {
            gf_check_skip(check, harm->why);
            continue;
        }
        /* The part of slurm.conf that is missing may have PreemptMode=GANG. */
        if (!applies(check->config, partition, harm->kind) ||
            (harm->kind == GF_SHARING_STACKED && !check->config->files[GF_ROLE_SLURM].complete))
            continue;
        GfFinding *finding = report(check, harm, nodes);
        quote_sharing(finding, partition);
        if (harm->other)
            quote_sharing(finding, harm->other);
        else if (harm->pair)
            gf_finding_quote(finding, harm->pair->span, "%s", "");
        gf_finding_step(finding, "%s; or else set OverSubscribe=%s in place of %s", harm->cure,
                        gf_effective_has_gang(check->config) ? "FORCE:1" : "NO",
                        harm->kind == GF_SHARING_STACKED ? "each FORCE" : "the FORCE shown");
    }
}

void gf_rule_shared_cores_harmful(GfCheck *check)
{
    GF_FOREACH (const GfPartition, declared, check->config->partitions) {
        const GfPartition *partition = gf_partition_in_effect(declared);
        g_autoptr(GPtrArray) nodes = list_forced_gpu_nodes(check, partition);
        if (nodes->len > 0)
            judge(check, partition, nodes);
    }
}

static void offer_grace(GfFinding *finding, const GfPartition *partition)
{
    const GfStatement *line = partition->statement;
    const GfPair *own = gf_statement_find(line, "OverTimeLimit");
    g_autofree char *pair = g_strdup_printf(" OverTimeLimit=%" PRId64, gf_sharing_grace(partition));
    GfSpan end = line->pairs[line->pair_count - 1].span;
    end.start = end.end;
    gf_finding_step(finding,
                    "set%s on partition %s, and run `scontrol reconfigure`; any of its jobs may "
                    "then run that many minutes past its limit",
                    pair, partition->name);
    gf_finding_edit(finding, own ? own->span : end, own ? pair + 1 : pair);
}

void gf_rule_shared_cores_no_grace(GfCheck *check)
{
    /* The time for which gang scheduling suspends a job does not count towards its limit. */
    if (!check->config->files[GF_ROLE_SLURM].complete || gf_effective_has_gang(check->config))
        return;
    GF_FOREACH (const GfPartition, partition, check->config->partitions) {
        const GfPartition *running = gf_partition_in_effect(partition);
        g_autoptr(GPtrArray) nodes = list_forced_gpu_nodes(check, running);
        if (nodes->len == 0 || !running->shares_cpus || partition->times.grace > 0)
            continue;
        if (!partition->shares_cpus || partition->statement->span.source->label) {
            gf_check_skip(check, "a partition shares cores by the controller's record alone, whose "
                                 "OverTimeLimit is not read");
            continue;
        }
        GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, nodes,
                                             "a job on " GF_NODES " that is slowed by shared cores "
                                             "is killed at a time limit that it would have met");
        quote_sharing(finding, partition);
        offer_grace(finding, partition);
    }
}
