#include "model/handout.h"

GfHandout gf_handout_of(const GfPartition *partition)
{
    if (!partition)
        return (GfHandout){0};
    return (GfHandout){partition->whole_nodes, partition->whole_sockets,
                       partition->gives_all_memory, partition->defaults,
                       partition->forced_jobs == 0};
}

static gboolean has_all_by_default(const GfHandout *handout, const GfHeld *held)
{
    return handout->all_memory && !(held->gpus && handout->defaults.memory_per_gpu) &&
           held->node_memory != GF_UNKNOWN && held->memory >= held->node_memory;
}

gboolean gf_handout_gives_cpus(const GfHandout *handout, const GfHeld *held)
{
    const GfJobDefaults *defaults = &handout->defaults;
    gint64 cap = defaults->max_memory_per_cpu,
           usual = defaults->cpus_per_gpu * MIN(held->gpus, G_MAXUINT16);
    /* Slurm meets MaxMemPerCPU by giving more CPUs. */
    if (cap && has_all_by_default(handout, held))
        usual = MAX(usual, gf_divide_up(held->memory, cap));
    /* A core of two threads rounds an odd number up. */
    return handout->whole_nodes || (handout->whole_sockets && held->cpus <= held->socket_cpus) ||
           (usual > 0 && (held->cpus == usual || held->cpus == usual + usual % 2));
}

gboolean gf_handout_gives_memory(const GfHandout *handout, const GfHeld *held)
{
    const GfJobDefaults *defaults = &handout->defaults;
    gint64 gpus = MIN(held->gpus, G_MAXUINT16), cpus = MIN(held->cpus, G_MAXUINT16);
    if (handout->whole_nodes || has_all_by_default(handout, held))
        return TRUE;
    if (gpus && defaults->memory_per_gpu)
        return held->memory == defaults->memory_per_gpu * gpus;
    /* A job that asks for many CPUs asks for their memory too. */
    if (defaults->memory_per_cpu)
        return held->memory == defaults->memory_per_cpu * cpus &&
               (cpus <= gpus * held->share.cpus || gf_handout_gives_cpus(handout, held));
    return defaults->memory_per_node && held->memory == defaults->memory_per_node;
}
