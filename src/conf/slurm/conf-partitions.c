/* slurm.conf's NodeSet and PartitionName lines. */
#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-scheduling.h"
#include "conf/slurm/conf-statement.h"
#include "model/hostlist.h"

#include <string.h>

/* The names that stand for several nodes. Each table gives an array. */
typedef struct {
    GHashTable *by_feature; /* of GfNodeSpec */
    GHashTable *sets;       /* of GfNode, by a NodeSet's name */
} Aliases;

static GHashTable *index_features(GfConfig *config)
{
    GHashTable *by_feature = gf_multimap_new();
    GF_FOREACH (const GfNodeSpec, spec, config->specs) {
        g_autoptr(GPtrArray) features = gf_text_words(spec->features, ",");
        GF_FOREACH (const char, feature, features) {
            GPtrArray *specs = g_hash_table_lookup(by_feature, feature);
            if (!specs)
                gf_multimap_add(by_feature, gf_config_keep(config, feature), spec);
            else if (specs->pdata[specs->len - 1] != spec)
                g_ptr_array_add(specs, (gpointer)spec);
        }
    }
    return by_feature;
}

static void add_by_feature(GfConfig *config, const GfPair *pair, const Aliases *aliases,
                           const char *feature, GPtrArray *nodes)
{
    const GPtrArray *specs = g_hash_table_lookup(aliases->by_feature, feature);
    for (guint i = 0; specs && i < specs->len; i++) {
        const GfNodeSpec *spec = specs->pdata[i];
        if (!gf_conf_spend_names(config, pair, spec->nodes->len))
            return;
        g_ptr_array_extend(nodes, spec->nodes, NULL, NULL);
    }
}

/* Takes feature{NAME}, switch{NAME} and their kin. Returns whether the nodes are known. */
static gboolean add_by_function(GfConfig *config, const GfPair *pair, const Aliases *aliases,
                                const char *call, GPtrArray *nodes)
{
    g_auto(GStrv) parts = g_strsplit_set(call, "{}", 3);
    g_autofree char *shown = gf_text_clip(call);
    gboolean is_feature = g_str_equal(parts[0], "feature");
    gboolean is_late = gf_text_list_has("ring,ringwith,torus,toruswith", parts[0]);
    GfRelease since = is_late ? GF_RELEASE(26, 5, 0) : GF_RELEASE(24, 11, 0);
    if (gf_release_before(config->release, since)) {
        g_autofree char *cause = gf_conf_needs_release(config, shown, since);
        (config->release < GF_RELEASE(24, 11, 0) ? gf_config_refuse : gf_config_ignore)(
            config, pair->span, "%s", cause);
        return FALSE;
    }
    if (is_feature && parts[2]) {
        add_by_feature(config, pair, aliases, parts[1], nodes);
        return TRUE;
    }
    if (config->release <= GF_RELEASE_NEWEST &&
        (!parts[2] ||
         !(is_late || gf_text_list_has("switch,switchwith,block,blockwith", parts[0]))))
        gf_config_ignore(config, pair->span,
                         "%s names no nodes; write feature{NAME}, switch{NAME} or block{NAME}",
                         shown);
    return FALSE;
}

/* The NodeSet that an unknown name may mean. A name with a digit is more likely a node's. */
static GfSpan find_like_set(const GfConfig *config, const char *name)
{
    GfSpan nearest = {0};
    guint least = strpbrk(name, "0123456789") ? 2 : G_MAXUINT;
    GF_FOREACH (const GfStatement, line, config->files[GF_ROLE_SLURM].statements) {
        guint distance = gf_statement_is(line, "NodeSet")
                             ? gf_text_distance(name, line->pairs[0].value)
                             : G_MAXUINT;
        if (distance < least)
            nearest = line->pairs[0].span;
        least = MIN(least, distance);
    }
    return nearest;
}

/*
 * Adds the nodes in a Nodes= list, in which a partition may name NodeSets. Returns whether all that
 * it stands for are known.
 */
static gboolean add_listed(GfConfig *config, const GfPair *pair, const Aliases *aliases,
                           gboolean is_partition, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) names = gf_conf_expand(config, pair);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    gboolean is_known = TRUE;
    if (!names)
        return FALSE;
    GF_FOREACH (char, name, names) {
        const GfNode *node = gf_config_node(config, name);
        GPtrArray *set = gf_text_list_has("ALL", name) ? config->nodes : NULL;
        if (!set && is_partition)
            set = g_hash_table_lookup(aliases->sets, name);
        if (set && !gf_conf_spend_names(config, pair, set->len))
            return FALSE;
        if (set)
            g_ptr_array_extend(nodes, set, NULL, NULL);
        else if (node)
            g_ptr_array_add(nodes, (gpointer)node);
        else if (strchr(name, '{'))
            is_known &= add_by_function(config, pair, aliases, name, nodes);
        else
            g_ptr_array_add(unknown, name);
    }

    if (unknown->len > 0 && is_partition && config->has_all_nodes) {
        g_autofree char *list = gf_hostlist_fold_sorted(unknown);
        g_autofree char *shown = gf_text_clip(list);
        GfProblem *problem =
            gf_config_refuse(config, pair->span, "no NodeName or NodeSet line declares %s", shown);
        if (problem)
            problem->other = find_like_set(config, unknown->pdata[0]);
    }
    return is_known && unknown->len == 0;
}

static GPtrArray *read_node_set(GfConfig *config, const GfStatement *line, const Aliases *aliases)
{
    const GfPair *listed = gf_statement_find(line, "Nodes");
    const GfPair *feature = gf_statement_find(line, "Feature");
    GPtrArray *nodes = g_ptr_array_new();
    if (listed)
        add_listed(config, listed, aliases, FALSE, nodes);
    if (feature)
        add_by_feature(config, feature, aliases, feature->value, nodes);
    return nodes;
}

static GfPartition *read_partition(GfConfig *config, const GfStatement *line, GHashTable *defaults,
                                   const Aliases *aliases)
{
    const GfPair *listed = gf_defaults_find(defaults, line, "Nodes");
    GfPartition *partition = g_new0(GfPartition, 1);
    partition->statement = line;
    partition->name = line->pairs[0].value;
    partition->qos = gf_pair_value(gf_defaults_find(defaults, line, "QOS"));
    const GfPair *is_default = gf_defaults_find(defaults, line, "Default");
    partition->is_default = is_default && gf_config_parse_boolean(is_default->value) == GF_YES;

    if (gf_text_list_has(gf_pair_value(listed), "ALL")) {
        partition->nodes = g_ptr_array_ref(config->nodes);
    } else {
        partition->nodes = g_ptr_array_new();
        partition->lacks_nodes =
            listed && !add_listed(config, listed, aliases, TRUE, partition->nodes);
    }
    gf_conf_read_scheduling(partition, config, defaults);
    return partition;
}

static void add_partition(GfConfig *config, GfPartition *partition)
{
    g_ptr_array_add(config->partitions, partition);
    g_hash_table_insert(config->partition_by_name, (gpointer)partition->name, partition);
}

static void add_running(GfConfig *config, const GfCluster *cluster, const Aliases *aliases)
{
    guint problems = config->problems->len, omitted = config->problems_omitted;
    guint ignored = config->ignored->len;
    g_autoptr(GHashTable) no_defaults = gf_defaults_new();
    gf_conf_read_running(config, cluster);
    GF_FOREACH (const GfStatement, line, config->running_lines) {
        GfPartition *running = read_partition(config, line, no_defaults, aliases);
        GfPartition *declared = g_hash_table_lookup(config->partition_by_name, running->name);
        if (!declared)
            add_partition(config, running);
        else if (!declared->running && gf_partitions_differ(declared, running, NULL))
            declared->running = running;
        else
            gf_partition_free(running);
    }
    /* The controller has taken these partitions, whatever the parser makes of their lines. */
    g_ptr_array_set_size(config->problems, (gint)problems);
    g_ptr_array_set_size(config->ignored, (gint)ignored);
    config->problems_omitted = omitted;
}

void gf_conf_build_partitions(GfConfig *config, const GfCluster *cluster)
{
    const GPtrArray *statements = config->files[GF_ROLE_SLURM].statements;
    g_autoptr(GHashTable) sets = gf_multimap_new();
    g_autoptr(GHashTable) by_feature = index_features(config);
    Aliases aliases = {by_feature, sets};
    GF_FOREACH (const GfStatement, line, statements)
        if (gf_statement_is(line, "NodeSet"))
            g_hash_table_insert(sets, (gpointer)line->pairs[0].value,
                                read_node_set(config, line, &aliases));

    g_autoptr(GHashTable) defaults = gf_defaults_new();
    GF_FOREACH (const GfStatement, line, statements) {
        if (!gf_statement_is(line, "PartitionName") || gf_defaults_absorb(defaults, line))
            continue;
        if (!g_hash_table_contains(config->partition_by_name, line->pairs[0].value))
            add_partition(config, read_partition(config, line, defaults, &aliases));
        else
            gf_config_refuse(config, line->pairs[0].span,
                             "duplicate partition: an earlier line has this name");
    }
    if (cluster && cluster->partitions->len > 0)
        add_running(config, cluster, &aliases);
}
