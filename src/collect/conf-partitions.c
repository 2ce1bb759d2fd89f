/* slurm.conf's NodeSet and PartitionName lines. */
#include "collect/conf-reader.h"

#include "collect/conf-defaults.h"
#include "collect/conf-statement.h"
#include "model/hostlist.h"
#include "model/text.h"

#include <string.h>

/* Adds the nodes in a Nodes= list, in which the name of one of `sets` stands for its nodes. */
static void add_listed(GfConfig *config, const GfPair *pair, GHashTable *sets, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) names = gf_conf_expand(config, pair);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    if (!names)
        return;
    GF_FOREACH (char, name, names) {
        const GfNode *node = gf_config_node(config, name);
        GPtrArray *set = gf_text_list_has("ALL", name) ? config->nodes : NULL;
        if (!set && sets)
            set = g_hash_table_lookup(sets, name);
        if (set && !gf_conf_spend_names(config, pair, set->len))
            return;
        if (set)
            g_ptr_array_extend(nodes, set, NULL, NULL);
        else if (node)
            g_ptr_array_add(nodes, (gpointer)node);
        else
            g_ptr_array_add(unknown, name);
    }

    if (unknown->len > 0 && sets && config->has_all_nodes) {
        g_autofree char *list = gf_hostlist_fold_sorted(unknown);
        g_autofree char *shown = gf_text_clip(list);
        gf_config_refuse(config, pair->span, "no NodeName or NodeSet line declares %s", shown);
    }
}

static GPtrArray *read_node_set(GfConfig *config, const GfStatement *line)
{
    const GfPair *listed = gf_statement_find(line, "Nodes");
    const GfPair *feature = gf_statement_find(line, "Feature");
    GPtrArray *nodes = g_ptr_array_new();
    if (listed)
        add_listed(config, listed, NULL, nodes);
    if (feature)
        GF_FOREACH (const GfNodeSpec, spec, config->specs)
            if (gf_text_list_has(spec->features, feature->value) &&
                gf_conf_spend_names(config, feature, spec->nodes->len))
                g_ptr_array_extend(nodes, spec->nodes, NULL, NULL);
    return nodes;
}

static void add_partition(GfConfig *config, const GfStatement *line, GHashTable *defaults,
                          GHashTable *sets)
{
    const GfPair *listed = gf_defaults_find(defaults, line, "Nodes");
    const GfPair *state = gf_defaults_find(defaults, line, "State");
    GfPartition *partition = g_new0(GfPartition, 1);
    g_ptr_array_add(config->partitions, partition);
    partition->statement = line;
    partition->name = line->pairs[0].value;
    partition->qos = gf_pair_value(gf_defaults_find(defaults, line, "QOS"));
    partition->up = !state || gf_text_list_has("UP", state->value);
    const char *sharing = gf_pair_value(gf_defaults_find(defaults, line, "OverSubscribe"));
    partition->shares_cpus = sharing &&
                             g_ascii_strncasecmp(sharing, "FORCE", strlen("FORCE")) == 0 &&
                             !g_str_has_suffix(sharing, ":1");

    if (gf_text_list_has(gf_pair_value(listed), "ALL")) {
        partition->nodes = g_ptr_array_ref(config->nodes);
        return;
    }
    partition->nodes = g_ptr_array_new();
    if (listed)
        add_listed(config, listed, sets, partition->nodes);
}

void gf_conf_build_partitions(GfConfig *config)
{
    const GPtrArray *statements = config->files[GF_ROLE_SLURM].statements;
    g_autoptr(GHashTable) sets = gf_multimap_new();
    GF_FOREACH (const GfStatement, line, statements)
        if (gf_statement_is(line, "NodeSet"))
            g_hash_table_insert(sets, (gpointer)line->pairs[0].value, read_node_set(config, line));

    g_autoptr(GHashTable) defaults = gf_defaults_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfStatement, line, statements) {
        if (!gf_statement_is(line, "PartitionName") || gf_defaults_absorb(defaults, line))
            continue;
        if (g_hash_table_add(names, (gpointer)line->pairs[0].value))
            add_partition(config, line, defaults, sets);
        else
            gf_config_refuse(config, line->pairs[0].span,
                             "duplicate partition: an earlier line has this name");
    }
}
