/* GPU nodes that slurm.conf keeps ordinary jobs off. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"

#define MAX_LINES_QUOTED 3

/* For each node that is in a partition: an open one if it has any, else a closed one. */
static GHashTable *find_partitions(const GfConfig *config)
{
    GHashTable *partition_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++)
        GF_FOREACH (GfPartition, partition, config->partitions)
            if (!partition->pairs.closed == !pass && g_hash_table_add(walked, partition->nodes))
                GF_FOREACH (GfNode, node, partition->nodes)
                    if (!g_hash_table_contains(partition_of, node))
                        g_hash_table_insert(partition_of, node, partition);
    return partition_of;
}

/* What keeps jobs off a node: a setting, or its own NodeName if it is in no partition. Or NULL. */
static const GfPair *find_bar(const GfCheck *check, GHashTable *partition_of, const GfNode *node)
{
    const GfPartition *partition = g_hash_table_lookup(partition_of, node);
    const GfPair *state = node->spec->state_pair;
    /* scontrol can change both of these. */
    const GfNodeState *running = gf_cluster_node(check->index, node->name);
    if (state &&
        gf_text_list_has("DOWN,DRAIN,DRAINED,DRAINING,FAIL,FAILING,FUTURE", state->value) &&
        !(running && running->available))
        return state;
    if (!partition)
        return running && running->partitions->len > 0 ? NULL : node->spec->statement->pairs;
    return partition->pairs.closed;
}

/* A partition that comes out empty is most often the one that was meant to have them. */
static void quote_empty_partitions(GfFinding *finding, const GfConfig *config)
{
    guint empty = 0, sets = 0;
    GF_FOREACH (const GfPartition, partition, config->partitions)
        if (partition->nodes->len == 0 && empty++ < MAX_LINES_QUOTED)
            gf_finding_quote(finding, partition->statement->pairs[0].span, "has no nodes");
    GF_FOREACH (const GfStatement, line, config->files[GF_ROLE_SLURM].statements)
        if (empty > 0 && line->pair_count > 0 && g_str_equal(line->pairs[0].key, "NodeSet") &&
            sets++ < MAX_LINES_QUOTED)
            gf_finding_quote(finding, line->span, "%s", "");
}

static void check_default_partition(GfCheck *check)
{
    const GfConfig *config = check->config;
    const GfPartition *only = config->partitions->len == 1 ? config->partitions->pdata[0] : NULL;
    /* The tools that make dynamic nodes add partitions as they go, and choose no default. */
    if (!only || only->is_default || gf_effective_has_other_submit_plugin(config) ||
        gf_effective_allows_dynamic(config))
        return;
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                        "Slurm refuses a job that names no partition, though there is only one");
    const GfStatement *line = only->statement;
    const GfPair *flag = gf_statement_find(line, "Default");
    gf_finding_quote(finding, (flag ? flag : line->pairs)->span, "it is not the default");
    gf_finding_step(finding, "set Default=YES, and run `scontrol reconfigure`");
    gf_finding_edit(finding,
                    flag ? flag->span : (GfSpan){line->span.source, line->span.end, line->span.end},
                    flag ? "Default=YES" : " Default=YES");
}

static void check_default_time(GfCheck *check, const GfPartition *partition, const GfNode *node)
{
    if (!partition || !partition->pairs.zero_time)
        return;
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_WARNING, node->name,
                           "Slurm refuses a job for " GF_NODES " that has no --time");
    gf_finding_quote(finding, partition->pairs.zero_time->span, "%s", "");
    gf_finding_step(
        finding, "unless that is meant, give DefaultTime a length, and run `scontrol reconfigure`");
}

static void check_no_nodes(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (config->nodes->len > 0 || gf_config_find(config, GF_ROLE_SLURM, "MaxNodeCount") ||
        gf_effective_manages(config, "gpu") != GF_YES ||
        (check->cluster && check->cluster->has_nodes))
        return;
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                        "slurmctld does not start with this slurm.conf, as it has no nodes");
    gf_finding_fact(finding, "slurm.conf", "has no NodeName line, and no MaxNodeCount");
    gf_finding_step(finding, "declare the nodes; for dynamic ones, set MaxNodeCount");
}

void gf_rule_gpu_unreachable(GfCheck *check)
{
    const GfConfig *config = check->config;
    gboolean is_known = config->has_all_nodes;
    GF_FOREACH (const GfPartition, partition, config->partitions)
        is_known &= !partition->lacks_nodes;
    if (config->has_all_nodes)
        check_no_nodes(check);
    gf_check_skip_unseen_nodes(check);
    if (!is_known) {
        gf_check_skip(check, "not all of the partitions' nodes are known");
        return;
    }

    g_autoptr(GHashTable) partition_of = find_partitions(config);
    g_autoptr(GPtrArray) barred = g_ptr_array_new();
    gboolean reaches_some = FALSE;
    GF_FOREACH (GfNode, node, config->nodes) {
        if (gf_gres_count(node->spec->gres, "gpu") == 0)
            continue;
        check_default_time(check, g_hash_table_lookup(partition_of, node), node);
        if (find_bar(check, partition_of, node))
            g_ptr_array_add(barred, node);
        else
            reaches_some = TRUE;
    }
    if (reaches_some)
        check_default_partition(check);

    gboolean has_stray = FALSE;
    GF_FOREACH (const GfNode, node, barred) {
        const GfPair *bar = find_bar(check, partition_of, node);
        gboolean is_stray = bar == node->spec->statement->pairs;
        GfFinding *finding =
            gf_check_report_on(check, reaches_some ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING,
                               node->name, "no ordinary job can start on " GF_NODES);
        gf_finding_quote(finding, bar->span, "%s", is_stray ? "in no partition" : "");
        gf_finding_step(finding, "%s, and run `scontrol reconfigure`",
                        is_stray ? "add the nodes to a partition's Nodes="
                                 : "unless that is meant, remove the setting");
        if (is_stray && !has_stray)
            quote_empty_partitions(finding, config);
        has_stray |= is_stray;
    }
}
