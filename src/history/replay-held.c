#include "history/replay-held.h"

#define REFUSED_BY_BOTH (1U << GF_WOULD_STOP_STRANDING | 1U << GF_WOULD_REFUSE_RESERVE)

static gint64 less(gint64 total, gint64 held)
{
    return total == GF_UNKNOWN ? GF_UNKNOWN : MAX(total - held, 0);
}

/* Accounting has only a job's totals. */
static gint64 part_of(guint32 total, guint32 nodes, guint place)
{
    return total / nodes + (place < total % nodes);
}

static gint64 count_parts_per_gpu(const GfHistoryNode *node)
{
    return MAX(node->parts / node->gpus, 1);
}

/* Accounting does not say which GPUs have shards, so they pack tightly. */
static gint64 count_taken(const GfHeldResources *held, const GfHistoryNode *node)
{
    return MIN(held->gpus + gf_divide_up(held->parts, count_parts_per_gpu(node)), node->gpus);
}

static GfShare find_kept(const GfHistoryNode *node, GfShare share)
{
    return gf_share_kept(share, (GfFree){node->gpus, node->cpus, node->memory});
}

/* A shard or an MPS slice earns its fraction of what a GPU keeps. */
static GfAmount find_charge(const GfHeldResources *held, const GfHistoryNode *node)
{
    GfShare kept = find_kept(node, node->share);
    gint64 per_gpu = held->gpus ? 1 : count_parts_per_gpu(node);
    gint64 mine = MIN(held->gpus ? held->gpus : held->parts, G_MAXINT32);
    return (GfAmount){less(held->cpus, kept.cpus * mine / per_gpu),
                      less(held->memory, kept.memory * mine / per_gpu)};
}

GfHeldResources gf_held_resources_of(const GfHistoryJob *job, guint place,
                                     const GfHistoryNode *node)
{
    GfHeldResources held = {
        .gpus = part_of(job->gpus, job->gpu_nodes, place),
        .parts = job->may_have_parts ? 1 : part_of(job->parts, job->gpu_nodes, place),
        .cpus = part_of(job->cpus, job->nodes, place),
        .memory = part_of(job->memory, job->nodes, place),
    };
    gint64 taken = count_taken(&held, node);
    held.excess[GF_CAUSE_CPUS] = less(held.cpus, taken * node->share.cpus);
    held.excess[GF_CAUSE_MEMORY] = less(held.memory, taken * node->share.memory);
    if (job->asked > 0 && held.gpus >= node->gpus && held.cpus >= node->cpus)
        held.excess[GF_CAUSE_WHOLE_NODE] = less(node->gpus, job->asked);
    held.charge = find_charge(&held, node);
    return held;
}

void gf_held_resources_add(GfHeldResources *sum, const GfHeldResources *more, int times)
{
    sum->gpus += times * more->gpus;
    sum->parts += times * more->parts;
    sum->cpus += times * more->cpus;
    sum->memory += times * more->memory;
    sum->unshared_jobs += times * more->unshared_jobs;
    sum->used_millicpus += times * more->used_millicpus;
    sum->unmeasured_cpus += times * more->unmeasured_cpus;
    sum->charge.cpus += times * more->charge.cpus;
    sum->charge.memory += times * more->charge.memory;
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
        sum->excess[cause] += times * more->excess[cause];
}

GfFree gf_held_resources_leaves(const GfHeldResources *held, const GfHistoryNode *node)
{
    gint64 cpus = node->cpus == GF_UNKNOWN || held->unshared_jobs > 0
                      ? node->cpus
                      : node->cpus * node->jobs_per_core;
    return (GfFree){node->gpus - count_taken(held, node), less(cpus, held->cpus),
                    less(node->memory, held->memory)};
}

void gf_held_resources_set_use(GfHeldResources *held, const GfHistoryJob *job, double cpus_used)
{
    if (cpus_used < 0)
        held->unmeasured_cpus = held->cpus;
    else
        held->used_millicpus =
            (gint64)(MIN(cpus_used / job->cpus, 1) * (double)held->cpus * 1000 + 0.5);
}

GfHeldResources gf_held_resources_cut_to_use(const GfHeldResources *held, const GfHistoryJob *job,
                                             const GfJobOutcome *outcome)
{
    GfHeldResources used = *held;
    used.gpus -= held->excess[GF_CAUSE_WHOLE_NODE];
    used.cpus = gf_divide_up(held->used_millicpus, 1000) + held->unmeasured_cpus;
    if (outcome->memory_used > 0)
        used.memory = MIN(gf_divide_up(outcome->memory_used, job->nodes), held->memory);
    return used;
}

gint64 gf_held_resources_strand_by_use(const GfHeldResources *held, const GfHistoryNode *node,
                                       gint64 more)
{
    GfFree free = gf_held_resources_leaves(held, node);
    free.cpus = less(node->cpus, gf_divide_up(held->used_millicpus, 1000) + more);
    return gf_stranding(free, node->share).gpus;
}

static guint judge_charge(gint64 charge, gint64 spare, gint64 others)
{
    if (spare == GF_UNKNOWN || charge <= less(spare, others))
        return 0;
    return 1U << (charge > spare ? GF_WOULD_REFUSE_RESERVE : GF_WOULD_QUEUE_RESERVE);
}

guint gf_held_resources_judge(const GfHeldResources *held, const GfHistoryNode *node, GfShare share,
                              const GfHeldResources *others)
{
    GfShare own = find_kept(node, share), kept = find_kept(node, node->share);
    GfStranding alone = gf_stranding(gf_held_resources_leaves(held, node), own);
    /* The policy charges neither a whole node nor shared cores: it takes the job or refuses it. */
    if (held->excess[GF_CAUSE_WHOLE_NODE] > 0)
        return REFUSED_BY_BOTH;
    if (node->jobs_per_core > 1 && held->unshared_jobs == 0)
        return alone.gpus > 0 ? REFUSED_BY_BOTH : 0;
    return (alone.gpus > 0 ? 1U << GF_WOULD_STOP_STRANDING : 0) |
           judge_charge(held->charge.cpus, less(node->cpus, node->gpus * kept.cpus),
                        others->charge.cpus) |
           judge_charge(held->charge.memory, less(node->memory, node->gpus * kept.memory),
                        others->charge.memory);
}
