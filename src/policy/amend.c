#include "policy/amend.h"

#include "model/gres.h"

/*
 * A step inherits its job's GRES, so steps that each inherit a whole charge would run in turn. A
 * batch job's are told not to inherit, and those that inherit a GRES of the job's queue anyway.
 */
static void divide_among_tasks(GfRuling *ruling, const GfDemand *demand)
{
    const GfJobRequest *job = &demand->job;
    gint64 nodes = ruling->pins.nodes ? ruling->pins.nodes : job->max_nodes;
    gint64 each = nodes == 1 ? job->tasks : MAX(job->tasks_per_node, ruling->pins.tasks_per_node);
    GfAmount charge = ruling->charge;
    ruling->is_per_task = !job->is_batch && !ruling->has_gres && !job->overcommit && each > 1 &&
                          each * nodes == job->tasks && charge.cpus % each == 0 &&
                          charge.memory % each == 0;
    if (ruling->is_per_task)
        ruling->charge = (GfAmount){charge.cpus / each, charge.memory / each};
}

/* Slurm would apply --ntasks-per-gpu to the spare GRES too. */
static void count_tasks_out(GfRuling *ruling, const GfDemand *demand)
{
    const GfJobRequest *job = &demand->job;
    ruling->tasks = demand->gpus_per_job ? job->tasks : job->tasks_per_node * job->min_nodes;
    ruling->gpus = job->per_job || job->per_node || job->per_socket ? 0 : demand->gpus_per_job;
    if (!demand->gpus_per_job)
        ruling->pins = (GfPins){job->min_nodes, job->tasks_per_node, 0};
}

void gf_amend_for_terms(GfRuling *ruling, const GfDemand *demand, const GfTerms *terms,
                        gint64 nodes)
{
    ruling->pins = terms->pins;
    ruling->charge = terms->charge;
    ruling->cpus_per_task = terms->cpus_per_task;
    ruling->excluded_nodes = gf_terms_list_barred(terms);
    GF_FOREACH (const GfGres, item, demand->gres)
        if (terms->pins.gpus_per_node && g_str_equal(item->name, "gpu"))
            gf_replace(&ruling->gpu_type, g_strdup(item->type));
    divide_among_tasks(ruling, demand);
    gboolean is_changed = gf_terms_charge(terms) || terms->pins.tasks_per_node;
    if (demand->job.tasks_per_gpu && is_changed)
        count_tasks_out(ruling, demand);
    if (terms->nodes > nodes)
        g_ptr_array_add(ruling->messages,
                        g_strdup_printf("this job is spread over %" PRId64 " nodes, so that the "
                                        "other GPUs there stay usable",
                                        terms->nodes));
}
