/* Joins what the nodes themselves saw to the overview's cells. */
#include "overview/overview.h"

#include "model/node/node-snapshot.h"

static void copy_holders(GfOverviewNode *node, const GfNodeView *view)
{
    node->sees_all = view->snapshot->machine->sees_all;
    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        GfCell *cell =
            use->idx >= 0 && use->idx < node->cells->len ? node->cells->pdata[use->idx] : NULL;
        if (cell && !cell->holders)
            cell->holders = g_array_new(FALSE, FALSE, sizeof(GfHolder));
        GF_FOREACH (const GfHolder, holder, use->holders) {
            GfHolder copy = {holder->process, holder->hold, holder->verdict, NULL};
            if (cell)
                g_array_append_val(cell->holders, copy);
            else if (use->managed ? holder->verdict != GF_VERDICT_ENTITLED : !use->set_aside)
                g_ptr_array_add(node->strays, g_memdup2(&copy, sizeof copy));
        }
    }
}

/* A node may have a gres.conf of its own, so that is parsed for each, and slurm.conf is not. */
static void look_at(GfOverviewNode *node, GfSnapshot *snapshot, GfWholeCluster whole,
                    GfParsePart *parse_part)
{
    gboolean parses = !snapshot->config;
    if (parses) {
        const GfNode *declared = gf_config_node(whole.config, snapshot->machine->node);
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        parse_part(snapshot, whole.config,
                   declared ? g_hash_table_lookup(whole.hosts, declared->hostname) : none);
    }
    g_autoptr(GHashTable) hosts = gf_node_snapshot_index_hosts(snapshot->config);
    whole.config = snapshot->config;
    whole.hosts = hosts;
    {
        g_autoptr(GfNodeSnapshot) node_snapshot = gf_node_snapshot_new(&whole, snapshot);
        g_autoptr(GfClusterIndex) index = gf_cluster_index_new(node_snapshot->snapshot.cluster);
        g_autoptr(GfNodeView) view = gf_node_view_new(&node_snapshot->snapshot, index);
        copy_holders(node, view);
    }
    if (parses)
        g_clear_pointer(&snapshot->config, gf_config_free);
}

void gf_overview_add_holders(GfOverview *overview, const GPtrArray *snapshots,
                             GfParsePart *parse_part)
{
    const GfSnapshot *first = snapshots->pdata[0];
    if (snapshots->len == 1 && !first->machine && !first->absences)
        return;
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (GfOverviewNode, node, overview->nodes)
        g_hash_table_insert(nodes, node->state->name, node);

    g_autoptr(GHashTable) hosts = gf_node_snapshot_index_hosts(first->config);
    GfWholeCluster whole = {.config = first->config, .hosts = hosts};
    if (first->absences && overview->indexes->len > 0) {
        whole.cluster_snapshot = first;
        whole.index = overview->indexes->pdata[0];
        GF_FOREACH (const GfAbsence, absence, first->absences) {
            GfOverviewNode *node = g_hash_table_lookup(nodes, absence->node);
            if (node)
                node->absence = absence;
        }
    }
    GF_FOREACH (GfSnapshot, snapshot, snapshots) {
        gpointer node;
        if (!snapshot->machine ||
            !g_hash_table_steal_extended(nodes, snapshot->machine->node, NULL, &node))
            continue;
        look_at(node, snapshot, whole, parse_part);
        overview->has_holders = TRUE;
        if (!snapshot->machine->sees_all)
            gf_strings_add_once(overview->notes, GF_PROCESSES_HIDDEN);
    }
}
