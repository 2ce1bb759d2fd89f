#include "policy/charge.h"

#include "policy/harm.h"

static gboolean is_charged(const GfCandidate *where)
{
    return where->queue->rules->stranding == GF_RESPONSE_RESERVE &&
           gf_queue_can_strand(where->queue);
}

static gboolean find_excess(const GfDemand *demand, GfPins pins, const GfCandidate *where,
                            GfAmount *excess)
{
    return gf_spread_excess(demand, pins, where, gf_shape_kept_by_gres(where->shape), FALSE,
                            excess);
}

static GfAmount find_amount(const GfDemand *demand, const GArray *candidates, GfPins pins)
{
    GfAmount most = {0, 0}, excess;
    for (guint i = 0; i < candidates->len; i++) {
        const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
        if (is_charged(where) && find_excess(demand, pins, where, &excess))
            most = (GfAmount){MAX(most.cpus, excess.cpus), MAX(most.memory, excess.memory)};
    }
    return most;
}

/* A job's nodes are all of one partition. Each partition's candidates lie side by side. */
static gboolean is_payable(const GfDemand *demand, const GArray *candidates, const GfCharge *charge)
{
    const GfQueue *queue = NULL;
    gint64 able = 0;
    for (guint i = 0; i < candidates->len && able < charge->nodes; i++) {
        const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
        GfAmount spare = where->shape->spare, excess;
        if (where->queue != queue)
            able = 0;
        queue = where->queue;
        if (charge->amount.cpus <= MAX(spare.cpus, 0) &&
            charge->amount.memory <= MAX(spare.memory, 0) &&
            find_excess(demand, charge->pins, where, &excess))
            able += where->count;
    }
    return able >= charge->nodes;
}

/* Pins take freedom from the scheduler, so only those are set that lower the charge. */
static GfCharge charge_on(const GfDemand *demand, const GArray *candidates, gint64 nodes)
{
    GfPins ways[GF_SPREAD_MAX_PINS];
    guint way = gf_spread_list_pins(demand, nodes, ways) - 1;
    GfCharge charge = {find_amount(demand, candidates, ways[way]), ways[way], nodes, FALSE};
    while (way-- > 0) {
        GfAmount looser = find_amount(demand, candidates, ways[way]);
        if (looser.cpus <= charge.amount.cpus && looser.memory <= charge.amount.memory)
            charge.pins = ways[way];
    }
    charge.is_payable = is_payable(demand, candidates, &charge);
    return charge;
}

GfCharge gf_charge_find(const GfDemand *demand, const GArray *candidates, gint64 nodes)
{
    gint64 all = 0;
    for (guint i = 0; i < candidates->len; i++)
        all += g_array_index(candidates, GfCandidate, i).count;

    GfCharge narrowest = charge_on(demand, candidates, nodes), charge = narrowest;
    while (!charge.is_payable && (nodes = gf_spread_wider(demand, nodes)) && nodes <= all)
        charge = charge_on(demand, candidates, nodes);
    return charge.is_payable ? charge : narrowest;
}

char *gf_charge_explain(const GfCharge *charge)
{
    g_autofree char *memory = gf_memory_format(charge->amount.memory);
    return g_strdup_printf("on one node this job could take %" PRId64 " CPUs and %s of memory "
                           "beyond what its GPUs bring, which is more than the nodes have to "
                           "spare; ask for less, or for more GPUs on each node",
                           charge->amount.cpus, memory);
}

gint64 gf_charge_tasks(const GfDemand *demand, const GfCharge *charge)
{
    const GfJobRequest *job = &demand->job;
    /* A batch job's steps are told not to inherit. Steps that inherit a GRES queue in any case. */
    if (job->is_batch || demand->gres->len > 0 || job->overcommit)
        return 0;
    gint64 nodes = charge->pins.nodes ? charge->pins.nodes : job->max_nodes;
    gint64 tasks = job->tasks_per_node ? job->tasks_per_node : charge->pins.tasks_per_node;
    if (!tasks && nodes == 1)
        tasks = job->tasks;
    return tasks > 1 && tasks * nodes == job->tasks ? tasks : 0;
}
