#include "rules/check.h"

#include "model/gres.h"
#include "model/hostlist.h"
#include "model/numbers.h"

const GfRule *gf_rule_find(const char *name)
{
    for (const GfRule *rule = gf_rules; rule->name; rule++)
        if (g_str_equal(rule->name, name))
            return rule;
    return NULL;
}

GPtrArray *gf_rule_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const GfRule *rule = gf_rules; rule->name; rule++)
        g_ptr_array_add(names, (gpointer)rule->name);
    return names;
}

static void tally(GfAudit *totals, gint64 nodes, gint64 gpus_each)
{
    totals->nodes += nodes;
    totals->gpu_nodes += gpus_each > 0 ? nodes : 0;
    totals->gpus += nodes * gpus_each;
}

/* What slurm.conf declares, or with no slurm.conf, the controller. Snapshots repeat one cluster. */
static void summarize(GfAudit *audit, const GfSnapshot *snapshot)
{
    GfAudit totals = {0};
    GF_FOREACH (const GfNodeSpec, spec, snapshot->config->specs)
        tally(&totals, spec->nodes->len, gf_gres_count(spec->gres, "gpu"));
    if (!snapshot->config->files[GF_ROLE_SLURM].source && snapshot->cluster)
        GF_FOREACH (const GfNodeState, node, snapshot->cluster->nodes)
            tally(&totals, 1, gf_gres_count_in(node->gres, "gpu"));
    if (totals.nodes > audit->nodes) {
        audit->nodes = totals.nodes;
        audit->gpu_nodes = totals.gpu_nodes;
        audit->gpus = totals.gpus;
    }
}

static GPtrArray *list_gpu_nodes(const GfSnapshot *snapshot)
{
    GPtrArray *names = g_ptr_array_new();
    GF_FOREACH (const GfNodeGroup, group, snapshot->config->groups)
        if (gf_gres_count(group->spec->gres, "gpu") > 0)
            g_ptr_array_extend(names, group->names, NULL, NULL);
    if (snapshot->cluster)
        GF_FOREACH (const GfNodeState, node, snapshot->cluster->nodes)
            if (!gf_config_node(snapshot->config, node->name) &&
                gf_gres_count_in(node->gres, "gpu") > 0)
                g_ptr_array_add(names, node->name);
    return names;
}

static void run_rule(GfCheck check, const GfRule *rule)
{
    g_autoptr(GHashTable) silenced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    check.rule = rule;
    check.silenced = silenced;
    GF_FOREACH (const GfSilence, silence, check.snapshot->settings->silences) {
        if (!g_str_equal(silence->rule, rule->name))
            continue;
        check.all_silenced |= !silence->nodes;
        g_autoptr(GPtrArray) names = gf_hostlist_names(silence->nodes);
        GF_FOREACH (const char, name, names)
            g_hash_table_add(silenced, g_strdup(name));
    }

    check.discarded = gf_finding_new(rule->name, GF_SEVERITY_NOTE, "");
    const char *lack = gf_check_lack(&check, rule->needs);
    if (lack)
        gf_check_skip(&check, lack);
    else
        rule->run(&check);
    gf_finding_free(check.discarded);
}

static void audit_snapshot(GfAudit *audit, GHashTable *folded, GHashTable *fenced,
                           const GfSnapshot *snapshot)
{
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = snapshot->machine ? gf_node_view_new(snapshot, index) : NULL;
    g_autoptr(GPtrArray) gpu_nodes = list_gpu_nodes(snapshot);
    GfCheck check = {
        .snapshot = snapshot,
        .config = snapshot->config,
        .cluster = snapshot->cluster,
        .index = index,
        .view = view,
        .gpu_nodes = gpu_nodes,
        .fenced = fenced,
        .audit = audit,
        .folded = folded,
    };
    summarize(audit, snapshot);
    for (const GfRule *rule = gf_rules; rule->name; rule++)
        run_rule(check, rule);
}

static int compare_findings(gconstpointer a, gconstpointer b)
{
    const GfFinding *first = *(const GfFinding *const *)a, *second = *(const GfFinding *const *)b;
    if (first->severity != second->severity)
        return (int)second->severity - (int)first->severity;
    return (int)(gf_rule_find(first->rule) - gf_rule_find(second->rule));
}

GfAudit *gf_audit_run(const GPtrArray *snapshots)
{
    GfAudit *audit = gf_audit_new();
    g_autoptr(GHashTable) folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) fenced = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfSnapshot, snapshot, snapshots)
        if (snapshot->machine && gf_fence_covers_jobs(snapshot->machine->fence))
            g_hash_table_add(fenced, snapshot->machine->node);
    GF_FOREACH (const GfSnapshot, snapshot, snapshots)
        audit_snapshot(audit, folded, fenced, snapshot);

    g_ptr_array_sort(audit->findings, compare_findings);
    GF_FOREACH (GfFinding, finding, audit->findings) {
        gf_numbers_sort(finding->jobs);
        gf_numbers_sort(finding->doomed_jobs);
    }
    return audit;
}
