#include "policy/advice-options.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "policy/census.h"
#include "policy/share.h"
#include "policy/sharing.h"

void gf_partition_options_clear(GfPartitionOptions *options)
{
    g_free(options->harm);
    g_free(options->cure);
    g_clear_pointer(&options->specs, g_ptr_array_unref);
}

static gint64 count_gpus(const GfNodeSpec *spec)
{
    return gf_gres_count(spec->gres, "gpu");
}

static void find_specs(GfPartitionOptions *options)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfNode, node, options->partition->nodes)
        if (g_hash_table_add(seen, (gpointer)node->spec) && count_gpus(node->spec) > 0)
            g_ptr_array_add(options->specs, (gpointer)node->spec);
}

static void find_harm(GfPartitionOptions *options, const GfSnapshot *snapshot)
{
    g_autoptr(GPtrArray) harms =
        gf_sharing_harms(snapshot->config, snapshot->settings, options->partition);
    GF_FOREACH (const GfSharingHarm, harm, harms) {
        if (harm->kind == GF_SHARING_UNSURE) {
            options->is_unsure = TRUE;
        } else if (!options->harm) {
            options->harm = g_strdup(harm->why);
            options->cure = g_strdup(harm->cure);
        }
    }
}

/* A GPU's even part of the smallest node, in whole cores. What is lower already stays. */
static gboolean find_defaults(GfPartitionOptions *options, const GfConfig *config)
{
    const GfPartition *partition = options->partition;
    const GfJobDefaults *now = &partition->defaults;
    gint64 cpus = G_MAXINT32, memory = G_MAXINT32;
    gboolean counts_memory = TRUE;
    GF_FOREACH (const GfNodeSpec, spec, options->specs) {
        gint64 per_core = MAX(spec->cpus_per_core, 1);
        cpus = MIN(cpus, spec->usable_cpus / count_gpus(spec) / per_core * per_core);
        memory = MIN(memory, spec->usable_memory / count_gpus(spec));
        counts_memory &= gf_census_counts_memory(config, spec->usable_memory);
    }
    /* scontrol can take back OverSubscribe=EXCLUSIVE, but not select/linear or CR_Socket. */
    const GfPair *whole = partition->pairs.whole_nodes;
    if (options->specs->len == 0 || cpus <= 0 || memory <= 0 || partition->whole_sockets ||
        (partition->whole_nodes && (gf_effective_selects_linear(config) != GF_NO || !whole ||
                                    g_str_equal(whole->key, "Exclusive"))))
        return FALSE;

    /* Past MaxMemPerCPU, Slurm would give the job more CPUs. */
    if (now->max_memory_per_cpu)
        memory = MIN(memory, MIN(now->max_memory_per_cpu, G_MAXINT32) * cpus);
    memory = MIN(memory, partition->limits.memory);
    GfJobDefaults *next = &options->defaults;
    next->cpus_per_gpu = now->cpus_per_gpu ? MIN(now->cpus_per_gpu, cpus) : 0;
    if (!now->cpus_per_gpu && (partition->whole_nodes || now->max_memory_per_cpu))
        next->cpus_per_gpu = cpus;
    if (counts_memory)
        next->memory_per_gpu = now->memory_per_gpu ? MIN(now->memory_per_gpu, memory) : memory;
    return partition->whole_nodes || next->cpus_per_gpu != now->cpus_per_gpu ||
           (counts_memory && next->memory_per_gpu != now->memory_per_gpu);
}

/* Slurm does not use a node whose GPUs cannot each be given that many cores near them. */
static gboolean can_restrict_group(const GfNodeGroup *group, gint64 cores)
{
    gint64 tied = 0;
    GF_FOREACH (const GfGresRecord, record, group->records)
        if (g_strcmp0(record->name, "gpu") == 0 && record->cores)
            tied += record->count;
    return tied == count_gpus(group->spec) && !gf_effective_unserved_gpus(group, cores);
}

static gboolean find_restricted_cores(GfPartitionOptions *options, const GfSnapshot *snapshot)
{
    const GfConfig *config = snapshot->config;
    const GfPartition *partition = options->partition;
    /* The commands edit the files that were read, and do not change the scheduler. */
    if (config->release < GF_RELEASE(24, 5, 0) || options->specs->len == 0 ||
        !config->files[GF_ROLE_GRES].complete || snapshot->configless ||
        gf_text_list_has(gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "SchedulerType")),
                         "sched/builtin"))
        return FALSE;
    GfShare share = gf_share_in(snapshot->settings, partition->name, &partition->defaults).share;
    g_autoptr(GHashTable) specs = g_hash_table_new(NULL, NULL);
    options->restricted_cores = G_MAXUINT16;
    GF_FOREACH (const GfNodeSpec, spec, options->specs) {
        if (gf_node_spec_is_dynamic(spec) || gf_gres_count_shared(spec->gres) > 0)
            return FALSE;
        gint64 cpus = MIN(share.cpus, spec->usable_cpus / count_gpus(spec));
        options->restricted_cores =
            MIN(options->restricted_cores, cpus / MAX(spec->cpus_per_core, 1));
        g_hash_table_add(specs, (gpointer)spec);
    }
    GF_FOREACH (const GfNodeGroup, group, config->groups)
        if (g_hash_table_contains(specs, group->spec) &&
            !can_restrict_group(group, options->restricted_cores))
            return FALSE;
    return options->restricted_cores > 0;
}

GfPartitionOptions gf_partition_options(const GfSnapshot *snapshot, const GfLosses *losses,
                                        const GfPartitionFigures *figures)
{
    const GfConfig *config = snapshot->config;
    const GfPartition *declared =
        figures->name ? g_hash_table_lookup(config->partition_by_name, figures->name) : NULL;
    g_autoptr(GfSubmitRules) rules = gf_submit_rules_for(snapshot->settings->submit, figures->name);
    GfPartitionOptions options = {
        .partition = gf_partition_in_effect(declared),
        .has_plugin = gf_effective_has_our_submit_plugin(config),
        .is_set_otherwise = rules->stranding != GF_RESPONSE_WARN,
        .is_unsure = !declared,
        .specs = g_ptr_array_new(),
    };
    GfPartitionFacts *facts = &options.facts;
    facts->response = options.has_plugin ? rules->stranding : GF_RESPONSE_ALLOW;
    facts->is_strict = rules->strict == GF_STRICT_YES;
    if (declared) {
        find_specs(&options);
        find_harm(&options, snapshot);
        facts->shares_cores = options.partition->shares_cpus;
        facts->grace = declared->times.grace;
        facts->can_default = find_defaults(&options, config);
        facts->can_reserve = !options.is_unsure && !options.partition->whole_nodes;
        GF_FOREACH (const GfNodeSpec, spec, options.specs)
            facts->can_reserve &= !spec->restricted_cores;
        /* It holds on the nodes, and so for the jobs of every partition. */
        facts->can_restrict = facts->can_reserve &&
                              losses->would[GF_WOULD_REFUSE_RESERVE].jobs == 0 &&
                              find_restricted_cores(&options, snapshot);
    }
    if (options.is_unsure && figures->overlaps && !options.harm)
        options.harm = g_strdup("it has nodes in common with another partition");
    facts->can_share = figures->name && !options.harm;
    return options;
}
