#include "policy/spread.h"

#include "model/gres.h"

/* How many tasks --ntasks-per-socket lets a node have. */
static gint64 count_places(const GfJobRequest *job, const GfNodeType *shape)
{
    return job->tasks_per_socket && !job->overcommit
               ? job->tasks_per_socket * MIN(shape->sockets, G_MAXUINT16)
               : G_MAXINT64;
}

static gint64 next_lighter(gint64 total, gint64 nodes)
{
    gint64 each = gf_divide_up(total, nodes);
    return each > 1 ? gf_divide_up(total, each - 1) : G_MAXINT64;
}

gint64 gf_spread_wider(const GfDemand *demand, gint64 nodes)
{
    const GfJobRequest *job = &demand->job;
    gint64 wider = MIN(next_lighter(job->tasks_per_node ? 0 : job->tasks, nodes),
                       next_lighter(demand->gpus_per_job, nodes));
    return wider <= job->max_nodes ? wider : 0;
}

gint64 gf_spread_narrowest(const GfDemand *demand, const GArray *candidates, gint64 nodes)
{
    gint64 all = gf_candidates_count(candidates);
    for (; nodes && nodes <= all; nodes = gf_spread_wider(demand, nodes)) {
        gint64 fitting = 0;
        gboolean misses_required = FALSE;
        for (guint i = 0; i < candidates->len; i++) {
            const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
            GfFootprint even = gf_footprint_even(demand, where, nodes);
            if (gf_footprint_fits(even, where->shape) &&
                even.tasks <= count_places(&demand->job, where->shape))
                fitting += where->count;
            else
                misses_required |= where->is_required;
        }
        if (fitting >= nodes && !misses_required)
            return nodes;
    }
    return 0;
}

static guint count_gpu_items(const GfDemand *demand)
{
    guint count = 0;
    GF_FOREACH (const GfGres, item, demand->gres)
        count += g_str_equal(item->name, "gpu") ? 1 : 0;
    return count;
}

guint gf_spread_list_pins(const GfDemand *demand, gint64 nodes, GfPins *ways)
{
    const GfJobRequest *job = &demand->job;
    GfPins pins = {0};
    guint count = 0;
    ways[count++] = pins;
    /* Slurm refuses --nodes above --gpus, though it may itself take more. */
    if (job->min_nodes != job->max_nodes &&
        (!demand->gpus_per_job || nodes <= demand->gpus_per_job)) {
        pins.nodes = nodes;
        /* Slurm 26.05 may never start --gpus=N with several tasks on one node, unless told so. */
        if (nodes == 1 && !demand->gpus_per_node && !demand->gpus_per_task &&
            !demand->gpus_per_socket && count_gpu_items(demand) <= 1)
            pins.gpus_per_node = demand->gpus_per_job;
        ways[count++] = pins;
    }
    if (nodes > 1 && job->tasks > nodes && !job->tasks_per_node) {
        pins.tasks_per_node = gf_divide_up(job->tasks, nodes);
        ways[count++] = pins;
    }
    if (nodes > 1 && demand->gpus_per_job && !demand->gpus_per_node && !demand->gpus_per_task &&
        demand->gpus_per_job % nodes == 0 && count_gpu_items(demand) <= 1) {
        pins.gpus_per_node = demand->gpus_per_job / nodes;
        ways[count++] = pins;
    } else if (demand->gpus_per_socket && count_gpu_items(demand) == 1) {
        pins.gpus_per_node = demand->gpus_per_node;
        ways[count++] = pins;
    }
    return count;
}

typedef struct {
    gint64 least, most;
} Range;

static Range find_tasks(const GfJobRequest *job)
{
    gint64 most = job->tasks_per_node;
    if (!most)
        return (Range){job->max_nodes == 1 ? MAX(job->tasks, 1) : 1,
                       MAX(job->tasks - job->min_nodes + 1, 1)};
    /* Beside --ntasks, --ntasks-per-node is only a maximum. */
    return (Range){job->tasks ? CLAMP(job->tasks - (job->max_nodes - 1) * most, 1, most) : most,
                   most};
}

static Range find_gpus(const GfDemand *demand, const GfNodeType *shape, Range tasks)
{
    if (demand->gpus_per_socket)
        return (Range){demand->gpus_per_socket,
                       demand->gpus_per_socket * MIN(shape->sockets, G_MAXUINT16)};
    if (demand->gpus_per_node)
        return (Range){demand->gpus_per_node, demand->gpus_per_node};
    if (demand->gpus_per_task)
        return (Range){tasks.least * demand->gpus_per_task, tasks.most * demand->gpus_per_task};
    /* Of several nodes, one may get all of a job's GPUs and another none. */
    const GfJobRequest *job = &demand->job;
    gint64 least = job->min_nodes > 1 || job->tasks > 1 ? 0 : MIN(demand->gpus_per_job, 1);
    return (Range){job->max_nodes == 1 ? demand->gpus_per_job : least, demand->gpus_per_job};
}

static gint64 count_parts_per_gpu(const GfDemand *demand, const GfNodeType *shape)
{
    return MAX(demand->shards ? shape->shards_per_gpu : shape->mps_per_gpu, 1);
}

gint64 gf_spread_gpus_taken(const GfDemand *demand, const GfNodeType *shape, gint64 whole)
{
    gint64 parts = MAX(demand->shards, demand->mps);
    return whole ? whole
                 : MIN(gf_divide_up(parts, count_parts_per_gpu(demand, shape)), shape->gpus);
}

GfAmount gf_spread_earned(const GfDemand *demand, const GfNodeType *shape, GfAmount kept,
                          gint64 gpus)
{
    gint64 mine = gpus ? gpus : MAX(demand->shards, demand->mps);
    gint64 all = shape->gpus * (gpus ? 1 : count_parts_per_gpu(demand, shape));
    return (GfAmount){kept.cpus * mine / all, kept.memory * mine / all};
}

static GfDemand apply(const GfDemand *demand, GfPins pins, const GfCandidate *where)
{
    GfDemand pinned = *demand;
    if (pins.nodes)
        pinned.job.min_nodes = pinned.job.max_nodes = pins.nodes;
    if (pins.tasks_per_node)
        pinned.job.tasks_per_node = pins.tasks_per_node;
    if (pins.gpus_per_node) {
        pinned.gpus_per_node = pins.gpus_per_node;
        pinned.gpus_per_socket = 0;
    }
    /* Slurm counts the GPUs' CPUs for the most nodes, even where it then takes fewer. */
    gint64 slack = demand->has_range ? pinned.job.max_nodes - pinned.job.min_nodes : 0;
    pinned.cpus_per_gpu =
        MIN(gf_footprint_cpus_per_gpu(demand, where) * (slack + 1), GF_DEMAND_LIMIT);
    return pinned;
}

gboolean gf_spread_excess(const GfDemand *demand, GfPins pins, const GfCandidate *where,
                          GfAmount kept, gboolean parts_count_whole, GfAmount *excess)
{
    const GfNodeType *shape = where->shape;
    GfDemand pinned = apply(demand, pins, where);
    Range all_tasks = find_tasks(&pinned.job), gpus = find_gpus(&pinned, shape, all_tasks);
    gboolean can_run = FALSE;
    *excess = (GfAmount){0, 0};
    for (gint64 here = gpus.least; here <= MIN(gpus.most, shape->gpus);
         here += MAX(pinned.gpus_per_task, 1)) {
        gint64 tied = pinned.gpus_per_task ? here / pinned.gpus_per_task : 0;
        Range tasks = tied ? (Range){tied, tied} : all_tasks;
        tasks.most = MIN(tasks.most, count_places(&pinned.job, shape));
        /* The estimate errs towards more, so it alone must not rule a node out. */
        gint64 certain = pinned.job.overcommit ? 1 : tasks.least;
        if (tasks.least > tasks.most ||
            certain * MAX(pinned.job.cpus_per_task, 1) > shape->size.cpus ||
            (shape->size.memory != GF_UNKNOWN && pinned.job.memory_per_node > shape->size.memory))
            continue;
        can_run = TRUE;
        if (shape->gpus == 0)
            break;
        GfAmount held = gf_footprint(&pinned, where, tasks.most, here).held;
        GfAmount earned =
            gf_spread_earned(demand, shape, kept,
                             parts_count_whole ? gf_spread_gpus_taken(demand, shape, here) : here);
        excess->cpus = MAX(excess->cpus, MIN(held.cpus, shape->size.cpus) - earned.cpus);
        excess->memory = MAX(excess->memory, MIN(held.memory, shape->size.memory) - earned.memory);
    }
    return can_run;
}
