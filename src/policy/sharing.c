/* The facts are those of select/cons_tres: _verify_node_state() and _job_test(). */
#include "policy/sharing.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

#define MAX_NAMED 5
#define MINUTES_A_DAY 1440

static void harm_free(gpointer data)
{
    GfSharingHarm *harm = data;
    g_free(harm->why);
    g_clear_pointer(&harm->nodes, g_ptr_array_unref);
    g_free(harm);
}

G_GNUC_PRINTF(5, 6)
static GfSharingHarm *add(GPtrArray *harms, GfSharingHarmKind kind, const GfPair *pair,
                          const char *cure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GfSharingHarm *harm = g_new(GfSharingHarm, 1);
    *harm = (GfSharingHarm){kind, g_strdup_vprintf(format, arguments), cure, pair, NULL, NULL};
    va_end(arguments);
    g_ptr_array_add(harms, harm);
    return harm;
}

static const GfPair *find(const GfConfig *config, const char *key)
{
    return gf_config_find(config, GF_ROLE_SLURM, key);
}

static gboolean has_gpus(const GfNode *node)
{
    return gf_gres_count(node->spec->gres, "gpu") > 0;
}

static void judge_evidence(GPtrArray *harms, const GfConfig *config)
{
    if (!config->files[GF_ROLE_SLURM].complete) {
        add(harms, GF_SHARING_UNSURE, NULL, "give all of slurm.conf, with what it includes",
            "not all of slurm.conf is known");
        return;
    }
    GF_FOREACH (const GfPartition, partition, config->partitions) {
        if (!gf_partition_in_effect(partition)->lacks_nodes)
            continue;
        add(harms, GF_SHARING_UNSURE, &partition->statement->pairs[0], "list its nodes by name",
            "the nodes of partition %s are not all known", partition->name);
        return;
    }
}

static void judge_nodes(GPtrArray *harms, const GfPartition *partition)
{
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    GF_FOREACH (const GfNode, node, partition->nodes)
        if (!has_gpus(node))
            g_ptr_array_add(plain, (gpointer)node->name);
    g_autofree char *list = gf_hostlist_fold_sorted(plain), *shown = gf_text_clip(list);
    if (plain->len == partition->nodes->len)
        add(harms, GF_SHARING_NO_GPUS, NULL, "choose a partition of GPU nodes",
            "it has no node with a GPU, so there is no GPU time to win");
    else if (plain->len > 0)
        add(harms, GF_SHARING_NO_GPUS, NULL, "give the GPU nodes a partition of their own",
            "jobs on its nodes without GPUs (%s) are slowed for no gain", shown);
    if (partition->whole_nodes)
        add(harms, GF_SHARING_WHOLE_NODES, partition->pairs.whole_nodes,
            "stop giving whole nodes, as `gpufence explain partition-exclusive` says",
            "it gives each job whole nodes, so no GPU is free for a second job");
}

static void judge_preemption(GPtrArray *harms, const GfConfig *config)
{
    const GfPair *mode = find(config, "PreemptMode"), *type = find(config, "PreemptType");
    if (gf_effective_has_gang(config))
        add(harms, GF_SHARING_GANG, mode, "take GANG out of PreemptMode",
            "gang scheduling suspends the jobs on a core in turn, and their GPUs are idle "
            "meanwhile");
    else if (type && strcasestr(type->value, "qos"))
        add(harms, GF_SHARING_PREEMPTION, type, "do without preemption by QOS",
            "a job that lacks only cores preempts nothing, and is slowed by the jobs that it "
            "outranks");
}

static void judge_memory(GPtrArray *harms, const GfConfig *config, const GfPartition *partition)
{
    const GfPair *memory = partition->pairs.memory;
    if (partition->whole_nodes)
        return;
    if (gf_effective_schedules_memory(config) == GF_NO)
        add(harms, GF_SHARING_MEMORY, find(config, "SelectTypeParameters"),
            "use CR_Core_Memory or CR_CPU_Memory, and set DefMemPerGPU",
            "Slurm does not count memory, so the added jobs can run a node out of it");
    else if (memory && g_str_equal(memory->key, "DefMemPerCPU") &&
             partition->defaults.memory_per_cpu == 0 && partition->defaults.memory_per_gpu == 0)
        add(harms, GF_SHARING_MEMORY, memory, "set DefMemPerGPU, or a DefMemPerCPU above 0",
            "a job without --mem counts as using no memory, so the added jobs can run a node out "
            "of it");
}

static void judge_policy(GPtrArray *harms, const GfSettings *settings, const GfPartition *partition)
{
    g_autoptr(GfSubmitRules) rules = gf_submit_rules_for(settings->submit, partition->name);
    if (rules->stranding == GF_RESPONSE_RESERVE)
        add(harms, GF_SHARING_RESERVE, NULL, "set stranding = warn for it in gpufence.conf",
            "`stranding = reserve` keeps nothing for free GPUs where cores are shared");
}

/* Partitions of ALL nodes share one array, and overlap on whatever node may join. */
static gboolean overlaps(const GfPartition *partition, GHashTable *gpu_nodes,
                         const GfPartition *other)
{
    if (other->nodes == partition->nodes)
        return TRUE;
    GF_FOREACH (const GfNode, node, other->nodes)
        if (g_hash_table_contains(gpu_nodes, node))
            return TRUE;
    return FALSE;
}

static void add_overlap(GPtrArray *harms, GfSharingHarmKind kind, const GPtrArray *others,
                        GHashTable *gpu_nodes, const char *outcome)
{
    if (others->len == 0)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const GfPartition, other, others)
        g_ptr_array_add(names, (gpointer)other->name);
    g_autofree char *list = gf_strings_summarize(names, MAX_NAMED);
    const GfPartition *first = others->pdata[0];
    GfSharingHarm *harm = add(
        harms, kind, &first->statement->pairs[0],
        "keep each GPU node in one partition, and tell kinds of job apart by QOS",
        "it has nodes in common with partition%s %s, %s", gf_plural(others->len), list, outcome);
    harm->other = first;
    harm->nodes = g_ptr_array_new();
    GF_FOREACH (const GfNode, node, first->nodes)
        if (g_hash_table_contains(gpu_nodes, node))
            g_ptr_array_add(harm->nodes, (gpointer)node->name);
}

/* A job that takes whole nodes waits for an empty one, shared cores or not. */
static void judge_overlaps(GPtrArray *harms, const GfConfig *config, const GfPartition *partition)
{
    g_autoptr(GHashTable) gpu_nodes = g_hash_table_new(NULL, NULL);
    GF_FOREACH (GfNode, node, partition->nodes)
        if (has_gpus(node))
            g_hash_table_add(gpu_nodes, node);
    g_autoptr(GPtrArray) forced = g_ptr_array_new(), unforced = g_ptr_array_new();
    GF_FOREACH (const GfPartition, declared, config->partitions) {
        const GfPartition *other = gf_partition_in_effect(declared);
        if (other != partition && !other->whole_nodes && !other->pairs.closed &&
            overlaps(partition, gpu_nodes, other))
            g_ptr_array_add(other->forced_jobs > 0 ? forced : unforced, (gpointer)other);
    }
    add_overlap(harms, GF_SHARING_STACKED, forced, gpu_nodes,
                "and Slurm books a core for each FORCE partition apart, so their jobs add up");
    add_overlap(harms, GF_SHARING_SHUT_OUT, unforced, gpu_nodes,
                "and one job with shared cores keeps all jobs with unshared cores off its node, "
                "and the reverse");
}

GfYesNo gf_sharing_has_weights(const GfConfig *config, gint64 cgroup_version)
{
    const char *plugin = gf_pair_value(gf_config_find(config, GF_ROLE_CGROUP, "CgroupPlugin"));
    if (gf_effective_cgroups_disabled(config))
        return GF_NO;
    /* Under v1 only this makes them, as systemd mounts cpu along with cpuacct. */
    const char *gatherer = gf_pair_value(find(config, "JobAcctGatherType"));
    if (gatherer && gf_text_list_has("jobacct_gather/cgroup,cgroup", gatherer))
        return GF_YES;
    if (!config->files[GF_ROLE_SLURM].complete)
        return GF_UNSURE;
    if (cgroup_version == 1 || g_strcmp0(plugin, "cgroup/v1") == 0 ||
        gf_release_before(config->release, GF_RELEASE(22, 5, 0)) ||
        (gf_effective_proctrack_cgroup(config) == GF_NO &&
         gf_effective_task_cgroup(config) == GF_NO))
        return GF_NO;
    return cgroup_version == 2 || g_strcmp0(plugin, "cgroup/v2") == 0 ? GF_YES : GF_UNSURE;
}

static void judge_weights(GPtrArray *harms, const GfConfig *config)
{
    if (gf_sharing_has_weights(config, GF_UNKNOWN) != GF_NO &&
        gf_effective_constrains(config, "ConstrainCores") == GF_NO)
        add(harms, GF_SHARING_UNEVEN, gf_config_find(config, GF_ROLE_CGROUP, "ConstrainCores"),
            GF_SHARING_CONFINE_CORES, GF_SHARING_UNEVEN_WHY);
}

GPtrArray *gf_sharing_harms(const GfConfig *config, const GfSettings *settings,
                            const GfPartition *partition)
{
    GPtrArray *harms = g_ptr_array_new_with_free_func(harm_free);
    partition = gf_partition_in_effect(partition);
    judge_evidence(harms, config);
    judge_nodes(harms, partition);
    judge_preemption(harms, config);
    judge_memory(harms, config, partition);
    if (settings)
        judge_policy(harms, settings, partition);
    judge_overlaps(harms, config, partition);
    judge_weights(harms, config);
    return harms;
}

gint64 gf_sharing_grace(const GfPartition *partition)
{
    const GfTimeLimits *times = &partition->times;
    gint64 usual = times->usual == GF_UNLIMITED ? 0 : times->usual;
    gint64 longest = times->longest == GF_UNLIMITED ? MAX(usual, MINUTES_A_DAY) : times->longest;
    return CLAMP(longest, 1, GF_SHARING_MAX_GRACE);
}
