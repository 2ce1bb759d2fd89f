#include "policy/footprint.h"

static gint64 round_up(gint64 amount, gint64 unit)
{
    return gf_divide_up(amount, unit) * unit;
}

static gint64 times(gint64 a, gint64 b)
{
    return MIN(a * b, GF_DEMAND_LIMIT);
}

/* At most one is set. If none is, the job gets all of the node's. */
typedef struct {
    gint64 per_node, per_cpu;
} Memory;

static Memory choose_memory(const GfDemand *demand, const GfJobDefaults *defaults, gint64 gpus)
{
    const GfJobRequest *job = &demand->job;
    if (job->all_memory || job->memory_per_node || job->memory_per_cpu)
        return (Memory){job->memory_per_node, job->memory_per_cpu};
    gint64 per_gpu = demand->memory_per_gpu ? demand->memory_per_gpu : defaults->memory_per_gpu;
    if (per_gpu && gpus)
        return (Memory){per_gpu * gpus, 0};
    return (Memory){defaults->memory_per_node, defaults->memory_per_cpu};
}

gint64 gf_candidate_cpu_unit(const GfCandidate *where)
{
    const GfNodeType *shape = where->shape;
    return where->queue->partition->whole_sockets ? gf_divide_up(shape->size.cpus, shape->sockets)
                                                  : shape->threads_per_core;
}

/* The CPUs in the cores that `needed` threads take, where the job leaves some threads unused. */
static gint64 fill_cores(const GfDemand *demand, const GfCandidate *where, gint64 needed,
                         gint64 per_task)
{
    const GfJobRequest *job = &demand->job;
    gint64 threads = where->shape->threads_per_core;
    gint64 used = job->threads_per_core ? MIN(job->threads_per_core, threads) : threads;
    gint64 tasks_per_core =
        job->tasks_per_core ? job->tasks_per_core : where->queue->partition->one_task_per_core;
    gint64 cores = gf_divide_up(needed, used);
    if (tasks_per_core && tasks_per_core < used) {
        gint64 filled = MIN(used, tasks_per_core * MAX(job->cpus_per_task, 1));
        cores = MAX(gf_divide_up(needed, filled),
                    gf_divide_up(gf_divide_up(needed, per_task), tasks_per_core) *
                        gf_divide_up(per_task, used));
    }
    cores = MAX(cores, times(MAX(job->sockets_per_node, 1), job->cores_per_socket));
    return round_up(times(MIN(cores, GF_DEMAND_LIMIT), threads), gf_candidate_cpu_unit(where));
}

gint64 gf_footprint_cpus_per_gpu(const GfDemand *demand, const GfCandidate *where)
{
    if (demand->cpus_per_gpu || demand->job.cpus_per_task)
        return demand->cpus_per_gpu;
    gint64 usual = where->queue->partition->defaults.cpus_per_gpu;
    return MIN(MAX(usual, demand->listed_cpus_per_gpu), GF_DEMAND_LIMIT);
}

GfFootprint gf_footprint(const GfDemand *demand, const GfCandidate *where, gint64 tasks,
                         gint64 gpus)
{
    const GfJobRequest *job = &demand->job;
    const GfJobDefaults *defaults = &where->queue->partition->defaults;
    const GfAmount size = where->shape->size;
    Memory memory = choose_memory(demand, defaults, gpus);
    gboolean all_memory = !memory.per_node && !memory.per_cpu;
    if (all_memory)
        memory.per_node = MAX(size.memory, 0);

    gint64 per_task = MAX(job->cpus_per_task, 1), least = job->cpus_per_node;
    gint64 per_gpu = gf_footprint_cpus_per_gpu(demand, where);
    if (!job->tasks && !demand->cpus_per_gpu && !job->overcommit)
        least = MAX(least, gf_divide_up(job->cpus, job->min_nodes));

    /* Slurm meets MaxMemPerCPU by giving more CPUs. */
    gint64 listed = demand->listed_max_memory_per_cpu;
    gint64 cap = listed ? listed : defaults->max_memory_per_cpu;
    if (cap && memory.per_cpu > cap) {
        gint64 factor = gf_divide_up(memory.per_cpu, cap);
        per_task = times(per_task, factor);
        if (cap == defaults->max_memory_per_cpu)
            memory.per_cpu = gf_divide_up(memory.per_cpu, factor);
    } else if (cap) {
        least = MAX(least, MIN(gf_divide_up(memory.per_node, cap), GF_DEMAND_LIMIT));
    }

    gint64 running = job->overcommit ? 1 : tasks;
    least = MAX(least, times(gpus, per_gpu));
    per_task = MAX(per_task, gf_divide_up(round_up(least, per_task), running));
    gint64 cpus = fill_cores(demand, where, times(running, per_task), per_task);
    gint64 mebibytes = memory.per_cpu ? memory.per_cpu * cpus : memory.per_node;
    return (GfFootprint){
        tasks, gpus, {cpus, size.memory == GF_UNKNOWN ? 0 : mebibytes}, all_memory};
}

GfFootprint gf_footprint_even(const GfDemand *demand, const GfCandidate *where, gint64 nodes)
{
    const GfJobRequest *job = &demand->job;
    gint64 tasks =
        job->tasks_per_node ? job->tasks_per_node : MAX(gf_divide_up(job->tasks, nodes), 1);
    gint64 gpus = demand->gpus_per_node;
    if (!gpus && demand->gpus_per_task)
        gpus = times(tasks, demand->gpus_per_task);
    if (!gpus)
        gpus = gf_divide_up(demand->gpus_per_job, nodes);
    return gf_footprint(demand, where, tasks, gpus);
}

gboolean gf_footprint_fits(GfFootprint footprint, const GfNodeType *shape)
{
    return footprint.gpus <= shape->gpus && footprint.held.cpus <= shape->size.cpus &&
           footprint.held.memory <= MAX(shape->size.memory, 0);
}
