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

static gint64 to_amount(const GfPair *pair)
{
    return pair ? CLAMP(gf_conf_number(pair->value), 0, G_MAXUINT32) : 0;
}

/*
 * Of keys that replace each other, the first that the partition sets; else that the cluster does.
 */
static const GfPair *find_setting(const GfConfig *config, const GfStatement *line,
                                  GHashTable *defaults, const char *key, const char *rival)
{
    const GfPair *choices[] = {
        gf_statement_find(line, key),
        rival ? gf_statement_find(line, rival) : NULL,
        gf_defaults_find(defaults, line, key),
        rival ? gf_defaults_find(defaults, line, rival) : NULL,
        gf_config_find(config, GF_ROLE_SLURM, key),
        rival ? gf_config_find(config, GF_ROLE_SLURM, rival) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        if (choices[i])
            return choices[i];
    return NULL;
}

static GfJobDefaults read_job_defaults(const GfConfig *config, const GfStatement *line,
                                       GHashTable *defaults)
{
    const GfPair *memory = find_setting(config, line, defaults, "DefMemPerCPU", "DefMemPerNode");
    const GfPair *cap = find_setting(config, line, defaults, "MaxMemPerCPU", "MaxMemPerNode");
    gboolean per_cpu = memory && g_str_equal(memory->key, "DefMemPerCPU");
    GfJobDefaults job = {
        .cpus_per_gpu = to_amount(find_setting(config, line, defaults, "DefCpuPerGPU", NULL)),
        .memory_per_gpu = to_amount(find_setting(config, line, defaults, "DefMemPerGPU", NULL)),
        .memory_per_cpu = per_cpu ? to_amount(memory) : 0,
        .memory_per_node = per_cpu ? 0 : to_amount(memory),
        .max_memory_per_cpu = cap && g_str_equal(cap->key, "MaxMemPerCPU") ? to_amount(cap) : 0,
    };
    /* With no default, the maximum is the default. */
    if (!job.memory_per_cpu && !job.memory_per_node)
        *(job.max_memory_per_cpu ? &job.memory_per_cpu : &job.memory_per_node) = to_amount(cap);
    return job;
}

static void read_selection(GfPartition *partition, const GfConfig *config, GHashTable *defaults)
{
    const GfStatement *line = partition->statement;
    const char *sharing = gf_pair_value(gf_defaults_find(defaults, line, "OverSubscribe"));
    const char *type = gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "SelectType"));
    const char *unit =
        gf_pair_value(find_setting(config, line, defaults, "SelectTypeParameters", NULL));
    partition->shares_cpus = sharing &&
                             g_ascii_strncasecmp(sharing, "FORCE", strlen("FORCE")) == 0 &&
                             !g_str_has_suffix(sharing, ":1");
    /* select/linear was the default until 23.11. */
    partition->whole_nodes = gf_text_list_has(sharing, "EXCLUSIVE") ||
                             (type ? gf_text_list_has(type, "select/linear")
                                   : gf_release_before(config->release, GF_RELEASE(23, 11, 0)));
    partition->whole_sockets = unit && strcasestr(unit, "CR_Socket");
    partition->one_task_per_core = gf_text_list_has(
        gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "SelectTypeParameters")),
        "CR_ONE_TASK_PER_CORE");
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
    const GfPair *is_default = gf_defaults_find(defaults, line, "Default");
    partition->is_default = is_default && gf_config_parse_boolean(is_default->value) == GF_YES;
    partition->defaults = read_job_defaults(config, line, defaults);
    read_selection(partition, config, defaults);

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
