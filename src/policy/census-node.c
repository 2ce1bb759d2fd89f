/* One node's count. */
#include "policy/census.h"

#include "base/numbers.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/handout.h"
#include "policy/share.h"
#include "policy/stranding.h"

/* A GPU with a shard in use is not free. Where only a count is known, shards pack tightly. */
static gint64 count_used(const GfNodeState *state, const char *text)
{
    g_autoptr(GPtrArray) used = gf_gres_items(text);
    g_autoptr(GPtrArray) configured = gf_gres_items(state->gres);
    gint64 shared = gf_gres_count_gpus_in_parts(used);
    gint64 per_gpu = MAX(gf_gres_count_shared(configured) / gf_gres_count(configured, "gpu"), 1);
    return gf_gres_count(used, "gpu") +
           (shared != GF_UNKNOWN ? shared : gf_divide_up(gf_gres_count_shared(used), per_gpu));
}

static gint64 count_used_by_jobs(const GPtrArray *jobs_on_node)
{
    g_autoptr(GArray) shared = gf_numbers_new();
    gint64 whole = 0;
    gboolean any_unplaced = FALSE;
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        g_autoptr(GArray) indexes = gf_gres_gpu_indexes(job_on_node->gres, TRUE);
        whole += gf_gres_count(job_on_node->gres, "gpu");
        any_unplaced |= !indexes;
        if (indexes)
            g_array_append_vals(shared, indexes->data, indexes->len);
    }
    gf_numbers_sort(shared);
    return whole + MAX(shared->len, any_unplaced ? 1 : 0);
}

/* Slurm's node records can lose track of shards, and its job records can be hidden: take both. */
static gint64 count_free_gpus(const GfNodeState *state, const GPtrArray *jobs_on_node)
{
    gint64 cpus = 0;
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        cpus += MAX(job_on_node->allocation->cpus, 0);
    if (!state->gres_used && !state->gres_allocated && cpus < state->cpus_allocated)
        return GF_UNKNOWN;

    gint64 by_node = count_used(state, state->gres_used ? state->gres_used : state->gres_allocated);
    gint64 by_jobs = count_used_by_jobs(jobs_on_node);
    return MAX(gf_gres_count_in(state->gres, "gpu") - MAX(by_node, by_jobs), 0);
}

static const GfPartition *find_partition(const GfConfig *config, const char *name)
{
    return gf_partition_in_effect(name ? g_hash_table_lookup(config->partition_by_name, name)
                                       : NULL);
}

/* Slurm books cores for each partition apart, so the counts add up. */
gint64 gf_census_jobs_per_core(const GfConfig *config, const GPtrArray *partitions)
{
    gint64 jobs = 0;
    gboolean any_shares = FALSE;
    GF_FOREACH (const char, name, partitions) {
        const GfPartition *partition = find_partition(config, name);
        jobs += partition ? partition->forced_jobs : 0;
        any_shares |= partition && partition->shares_cpus;
    }
    return any_shares ? MIN(jobs, G_MAXINT16) : 1;
}

/* CPUAlloc has a shared core only once, so the jobs' own records must tell how often it is held. */
GfFreeCpus gf_census_free_cpus(const GfConfig *config, const GfNodeState *state,
                               const GPtrArray *jobs_on_node)
{
    gint64 held = 0, largest = 0, cpus = MIN(state->cpus, G_MAXUINT32);
    GfFreeCpus free = {.jobs_per_core = gf_census_jobs_per_core(config, state->partitions)};
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        const GfPartition *partition = find_partition(config, job_on_node->job->partition);
        gint64 own = CLAMP(job_on_node->allocation->cpus, 0, cpus);
        held += own;
        largest = MAX(largest, own);
        free.has_unshared_job |= gf_handout_of(partition).own_cores;
        free.has_sharing_job |= partition && partition->shares_cpus;
    }
    if (free.has_unshared_job)
        free.jobs_per_core = 1;
    free.all = free.for_one_job = MAX(cpus - state->cpus_allocated, 0);
    if (free.jobs_per_core == 1)
        return free;
    held = MAX(held, state->cpus_allocated);
    free.all = MAX(cpus * free.jobs_per_core - held, 0);
    /* One set of the cores has the largest job, so the others have at most the rest. */
    free.for_one_job = MAX(MAX(free.for_one_job, free.all / free.jobs_per_core),
                           cpus - (held - largest) / (free.jobs_per_core - 1));
    free.for_one_job = MIN(free.for_one_job, free.all);
    return free;
}

gboolean gf_census_counts_memory(const GfConfig *config, gint64 memory)
{
    /* RealMemory=1 is the default of a site that does not schedule memory. */
    return memory > 1 && gf_effective_schedules_memory(config) != GF_NO;
}

static void blame(GfNodeCensus *node, const GfConfig *config, const GfJobOnNode *job_on_node,
                  gint64 gpus)
{
    const GfNodeState *state = node->state;
    const GfAllocation *has = job_on_node->allocation;
    const GfPartition *partition = find_partition(config, job_on_node->job->partition);
    GfHandout handout = gf_handout_of(partition);
    GfHeld held = {gpus,
                   has->cpus,
                   has->memory,
                   state->memory,
                   state->sockets > 0 ? state->cpus / state->sockets : GF_UNKNOWN,
                   node->share};
    gboolean is_excused = node->cause == GF_CAUSE_WHOLE_NODE ? handout.whole_nodes
                          : node->cause == GF_CAUSE_CPUS ? gf_handout_gives_cpus(&handout, &held)
                                                         : gf_handout_gives_memory(&handout, &held);
    GfCulprit culprit = {
        job_on_node->job, gpus, has->cpus, has->memory, is_excused ? partition : NULL,
        GF_USE_UNKNOWN};
    g_array_append_vals(is_excused ? node->excused : node->culprits, &culprit, 1);
}

static void strand(GfNodeCensus *node, GfGpuState from, gint64 gpus, GfCause cause)
{
    node->cause = cause;
    node->gpus.by_state[from] -= gpus;
    node->gpus.by_state[GF_GPU_STRANDED] = node->gpus.by_cause[cause] = gpus;
}

static void count_starved(GfNodeCensus *node, const GfConfig *config, const GPtrArray *jobs_on_node)
{
    GfFree free = {node->gpus.by_state[GF_GPU_USABLE], node->free_cpus, node->free_memory};
    GfStranding stranding = gf_stranding(free, node->share);
    strand(node, GF_GPU_USABLE, stranding.gpus,
           stranding.by_cpus ? GF_CAUSE_CPUS : GF_CAUSE_MEMORY);
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        const GfAllocation *held = job_on_node->allocation;
        gint64 gpus =
            MAX(gf_gres_count(job_on_node->gres, "gpu"), gf_job_on_node_has_gpu(job_on_node));
        if (gf_stranding_blames(stranding, node->share, gpus, held->cpus, held->memory))
            blame(node, config, job_on_node, gpus);
    }
}

/* --exclusive brings all of a node's GPUs. A job that named no number is taken to want them. */
static void count_unasked(GfNodeCensus *node, const GfConfig *config, const GfClusterIndex *index,
                          const GPtrArray *jobs_on_node)
{
    const GfJobOnNode *job_on_node = jobs_on_node->len == 1 ? jobs_on_node->pdata[0] : NULL;
    if (!job_on_node || !gf_cluster_has_surplus(index, job_on_node->job) ||
        job_on_node->allocation->cpus < node->state->cpus)
        return;
    gint64 asked = gf_ask_per_node(job_on_node->job->ask, job_on_node->job->ask->gpus);
    if (asked >= node->gpus.total)
        return;
    strand(node, GF_GPU_IN_USE, node->gpus.total - asked, GF_CAUSE_WHOLE_NODE);
    blame(node, config, job_on_node, asked);
}

GfNodeCensus *gf_census_of_node(const GfSnapshot *snapshot, const GfClusterIndex *index,
                                const GfNodeState *state)
{
    gint64 total = gf_gres_count_in(state->gres, "gpu");
    if (total == 0)
        return NULL;
    const GPtrArray *jobs_on_node = gf_cluster_jobs_on_node(index, state->name);
    gint64 free = count_free_gpus(state, jobs_on_node);
    GfNodeCensus *node = gf_node_census_new(state);
    node->gpus.total = total;
    GfSourcedShare sourced =
        gf_share_on_node(snapshot->settings, snapshot->config, state->partitions, total,
                         (GfAmount){state->cpus, state->memory});
    node->share = sourced.share;
    node->cpus_from = sourced.cpus_from;
    node->memory_from = sourced.memory_from;
    node->free_cpus = node->free_memory = GF_UNKNOWN;

    if (!state->available) {
        node->gpus.by_state[GF_GPU_DOWN] = free == GF_UNKNOWN ? total : free;
        node->gpus.by_state[GF_GPU_IN_USE] = total - node->gpus.by_state[GF_GPU_DOWN];
        return node;
    }
    if (free == GF_UNKNOWN || state->cpus == GF_UNKNOWN || state->cpus_allocated == GF_UNKNOWN) {
        node->gpus.by_state[GF_GPU_UNKNOWN] = total;
        return node;
    }
    GfFreeCpus cpus = gf_census_free_cpus(snapshot->config, state, jobs_on_node);
    node->jobs_per_core = cpus.jobs_per_core;
    node->free_cpus = cpus.all;
    if (gf_census_counts_memory(snapshot->config, state->memory) &&
        state->memory_allocated != GF_UNKNOWN)
        node->free_memory = MAX(state->memory - state->memory_allocated, 0);
    node->gpus.by_state[GF_GPU_IN_USE] = total - free;
    node->gpus.by_state[GF_GPU_USABLE] = free;
    if (free > 0)
        count_starved(node, snapshot->config, jobs_on_node);
    else
        count_unasked(node, snapshot->config, index, jobs_on_node);
    return node;
}
