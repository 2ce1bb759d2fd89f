/* A node that declares fewer GPUs than the nodes like it. The rest may be there, and open to all.
 */
#include "rules/config/counts.h"

#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

/* Nodes that are alike but for their number of GPUs. */
typedef struct {
    GPtrArray *groups;
    GHashTable *nodes_by_count;
    gint64 usual; /* the commonest count */
    guint usual_nodes;
} Kind;

static void kind_free(gpointer data)
{
    Kind *kind = data;
    g_ptr_array_unref(kind->groups);
    g_hash_table_unref(kind->nodes_by_count);
    g_free(kind);
}

static gint64 count_gpus(const GfNodeGroup *group)
{
    return MIN(gf_gres_count(group->spec->gres, "gpu"), G_MAXUINT16);
}

/* NULL for a node with several types, or with MIG instances, whose number is the site's choice. */
static char *name_kind(const GfNodeSpec *spec)
{
    const GfGres *gpus = NULL;
    GF_FOREACH (const GfGres, item, spec->gres) {
        if (!g_str_equal(item->name, "gpu") || item->count == 0)
            continue;
        if (gpus || (item->type && g_pattern_match_simple("*g.*gb*", item->type)))
            return NULL;
        gpus = item;
    }
    /* Like nodes differ a little in memory, so it is taken to the nearest power of two. */
    return gpus ? g_strdup_printf("%s %" PRId64 " %u", gpus->type ? gpus->type : "",
                                  spec->usable_cpus,
                                  g_bit_storage((gulong)spec->usable_memory * 17 / 12))
                : NULL;
}

static guint count_nodes(const Kind *kind, gint64 gpus)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(kind->nodes_by_count, GUINT_TO_POINTER(gpus)));
}

static void add_group(Kind *kind, GfNodeGroup *group)
{
    gint64 gpus = count_gpus(group);
    guint nodes = count_nodes(kind, gpus) + group->names->len;
    g_ptr_array_add(kind->groups, group);
    g_hash_table_insert(kind->nodes_by_count, GUINT_TO_POINTER(gpus), GUINT_TO_POINTER(nodes));
    if (nodes > kind->usual_nodes) {
        kind->usual = gpus;
        kind->usual_nodes = nodes;
    }
}

/* Four GPUs beside eight are most often another model of server, and so are many of one count. */
static gboolean is_odd(const Kind *kind, gint64 gpus)
{
    return gpus < kind->usual && (4 * gpus >= 3 * kind->usual || gpus + 1 == kind->usual) &&
           2 * count_nodes(kind, gpus) <= kind->usual_nodes;
}

static char *list_usual(const Kind *kind)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const GfNodeGroup, group, kind->groups)
        if (count_gpus(group) == kind->usual)
            g_ptr_array_extend(names, group->names, NULL, NULL);
    g_autofree char *list = gf_hostlist_fold_sorted(names);
    return gf_text_clip(list);
}

static void check_kind(GfCheck *check, const Kind *kind)
{
    g_autofree char *usual = NULL;
    GF_FOREACH (const GfNodeGroup, group, kind->groups) {
        gint64 gpus = count_gpus(group);
        if (!is_odd(kind, gpus))
            continue;
        /* Where gres.conf or the hardware tells of the other GPUs, gpu-unmanaged does. */
        g_autoptr(GfIdxMap) map =
            gf_idx_map_new(check->config, group->spec->gres, group->records, NULL);
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        GF_FOREACH (char, node, group->names)
            if (map->listed <= gpus && !g_hash_table_contains(check->examined, node))
                g_ptr_array_add(nodes, node);
        if (nodes->len == 0)
            continue;
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_NOTE, nodes,
                            GF_NODES " declares %" PRId64 " GPU%s where nodes like it have %" PRId64
                                     ", so one may be unlisted, and open to every job",
                            gpus, gf_plural(gpus), kind->usual);
        gf_counts_quote_declared(finding, group->spec);
        if (!usual) {
            usual = list_usual(kind);
            gf_finding_fact(finding, "like it", "%s, with the same GPU type, CPUs and memory",
                            usual);
        }
        gf_finding_step(finding,
                        "to confirm it, run `gpufence check` or `nvidia-smi -L` on the node");
        gf_finding_step(finding,
                        "if the card is really gone, silence this rule there in gpufence.conf");
    }
}

void gf_rule_gpu_count_odd(GfCheck *check)
{
    if (!check->config->has_all_nodes)
        gf_check_skip(check, GF_SKIP_PART_MISSING);
    gf_check_skip_unseen_nodes(check);
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func(kind_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GF_FOREACH (GfNodeGroup, group, check->config->groups) {
        g_autofree char *name = name_kind(group->spec);
        if (!name)
            continue;
        Kind *kind = g_hash_table_lookup(by_name, name);
        if (!kind) {
            kind = g_new(Kind, 1);
            *kind =
                (Kind){.groups = g_ptr_array_new(), .nodes_by_count = g_hash_table_new(NULL, NULL)};
            g_ptr_array_add(kinds, kind);
            g_hash_table_insert(by_name, g_steal_pointer(&name), kind);
        }
        add_group(kind, group);
    }
    GF_FOREACH (const Kind, kind, kinds)
        check_kind(check, kind);
}
