#include "policy/terms.h"

#include "base/text.h"

/* What a job may take of one candidate beyond its GPUs' part, and what the node has to spare. */
typedef struct {
    const GfCandidate *where;
    GfAmount excess, spare;
} Claim;

static gboolean is_within(GfAmount amount, GfAmount limit)
{
    return amount.cpus <= MAX(limit.cpus, 0) && amount.memory <= MAX(limit.memory, 0);
}

static GArray *list_claims(const GfDemand *demand, const GArray *candidates, GfPins pins,
                           gboolean reserves)
{
    GArray *claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    for (guint i = 0; i < candidates->len; i++) {
        const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
        const GfNodeType *shape = where->shape;
        GfAmount kept = reserves ? gf_shape_kept_by_gres(shape)
                                 : gf_shape_kept_by_share(shape, where->queue->share);
        GfAmount rest = {shape->size.cpus - kept.cpus, shape->size.memory - kept.memory};
        Claim claim = {where, {0, 0}, reserves ? shape->spare : rest};
        if (gf_spread_excess(demand, pins, where, kept, !reserves, &claim.excess))
            g_array_append_val(claims, claim);
    }
    return claims;
}

static GfAmount find_charge(const GArray *claims, GHashTable *barred)
{
    GfAmount most = {0, 0};
    for (guint i = 0; i < claims->len; i++) {
        const Claim *claim = &g_array_index(claims, Claim, i);
        if (!g_hash_table_contains(barred, claim->where->shape))
            most = (GfAmount){MAX(most.cpus, claim->excess.cpus),
                              MAX(most.memory, claim->excess.memory)};
    }
    return most;
}

/* A job's nodes are all of one partition. Each partition's claims lie side by side. */
static GPtrArray *find_able_queues(const GfJobRequest *job, const GArray *claims,
                                   const GfTerms *terms)
{
    GPtrArray *queues = g_ptr_array_new();
    gint64 needed = job->overcommit ? 0 : job->tasks * MAX(job->cpus_per_task, 1);
    gint64 nodes = 0, cpus = 0;
    for (guint i = 0; i < claims->len; i++) {
        const Claim *claim = &g_array_index(claims, Claim, i);
        const GfCandidate *where = claim->where;
        if (!g_hash_table_contains(terms->barred, where->shape) &&
            is_within(terms->charge, claim->spare)) {
            nodes += where->count;
            cpus += where->count * where->shape->size.cpus;
        }
        if (i + 1 < claims->len && claim[1].where->queue == where->queue)
            continue;
        if (nodes >= terms->nodes && cpus >= needed)
            g_ptr_array_add(queues, (gpointer)where->queue);
        nodes = cpus = 0;
    }
    return queues;
}

static GfTerms draw_up(const GfDemand *demand, const GArray *candidates, gint64 nodes, GfPins pins,
                       gboolean reserves)
{
    g_autoptr(GArray) claims = list_claims(demand, candidates, pins, reserves);
    GfTerms terms = {.nodes = nodes, .pins = pins, .barred = g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < claims->len; i++) {
        const Claim *claim = &g_array_index(claims, Claim, i);
        if (!is_within(claim->excess, claim->spare))
            g_hash_table_add(terms.barred, (gpointer)claim->where->shape);
    }
    if (reserves)
        terms.charge = find_charge(claims, terms.barred);
    terms.has_claims = claims->len > 0;
    terms.queues = find_able_queues(&demand->job, claims, &terms);
    terms.can_be_met = terms.queues->len > 0;
    if (!terms.can_be_met)
        g_hash_table_remove_all(terms.barred);
    if (!terms.can_be_met && reserves)
        terms.charge = find_charge(claims, terms.barred);
    return terms;
}

gboolean gf_terms_charge(const GfTerms *terms)
{
    return terms->charge.cpus > 0 || terms->charge.memory > 0;
}

static gboolean is_as_good(const GfTerms *looser, const GfTerms *terms)
{
    if (!terms->can_be_met)
        return looser->can_be_met || !terms->has_claims;
    return looser->can_be_met && is_within(looser->charge, terms->charge) &&
           g_hash_table_size(looser->barred) <= g_hash_table_size(terms->barred);
}

/*
 * The GPUs' CPUs as a number for each task; 0 if they bring none. Left as they are, Slurm cuts them
 * down to the tasks' beside a GRES that brings no CPUs, and deals them unevenly over several nodes.
 */
static gint64 count_cpus_per_task(const GfDemand *demand, const GArray *candidates, gint64 nodes)
{
    gint64 most = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
        GfFootprint even = gf_footprint_even(demand, where, nodes);
        gint64 cpus = even.gpus * gf_footprint_cpus_per_gpu(demand, where);
        gint64 cap = where->queue->partition->defaults.max_memory_per_cpu;
        /* MaxMemPerCPU will multiply it again. */
        if (cap && demand->job.memory_per_cpu > cap)
            cpus = gf_divide_up(cpus, gf_divide_up(demand->job.memory_per_cpu, cap));
        most = MAX(most, gf_divide_up(cpus, even.tasks));
    }
    return MIN(most, GF_DEMAND_LIMIT);
}

/* Pins take freedom from the scheduler, so only those are set that make the terms better. */
static GfTerms find_on(const GfDemand *demand, const GArray *candidates, gint64 nodes,
                       gboolean reserves)
{
    GfPins ways[GF_SPREAD_MAX_PINS];
    guint way = gf_spread_list_pins(demand, nodes, ways) - 1;
    GfTerms terms = draw_up(demand, candidates, nodes, ways[way], reserves);
    gboolean is_at_risk =
        gf_terms_charge(&terms) || (reserves && terms.can_be_met && demand->job.max_nodes > 1);
    gint64 per_task =
        is_at_risk && !demand->job.overcommit ? count_cpus_per_task(demand, candidates, nodes) : 0;
    if (per_task) {
        GfDemand by_task = *demand;
        by_task.cpus_per_gpu = by_task.job.cpus = 0;
        by_task.job.cpus_per_task = MAX(per_task, demand->job.cpus_per_task);
        gf_terms_clear(&terms);
        terms = draw_up(&by_task, candidates, nodes, ways[way], reserves);
        terms.cpus_per_task = by_task.job.cpus_per_task;
    }
    /* What is rewritten as a count of tasks keeps its ratio to the GPUs only by the pins. */
    if (per_task || (demand->job.tasks_per_gpu && gf_terms_charge(&terms)))
        return terms;
    /* Left to --gpus-per-socket, Slurm can give the CPUs of more GPUs than it gives. */
    if (reserves && demand->gpus_per_socket)
        return terms;

    while (way-- > 0) {
        GfTerms looser = draw_up(demand, candidates, nodes, ways[way], reserves);
        gboolean will_do = is_as_good(&looser, &terms);
        gf_terms_clear(will_do ? &terms : &looser);
        if (will_do)
            terms = looser;
    }
    return terms;
}

GfTerms gf_terms_find(const GfDemand *demand, const GArray *candidates, gint64 nodes,
                      GfResponse response)
{
    gboolean reserves = response == GF_RESPONSE_RESERVE;
    GfTerms narrowest = find_on(demand, candidates, nodes, reserves);
    gint64 all = gf_candidates_count(candidates);
    while (reserves && !narrowest.can_be_met && (nodes = gf_spread_wider(demand, nodes)) &&
           nodes <= all) {
        GfTerms wider = find_on(demand, candidates, nodes, reserves);
        gf_terms_clear(wider.can_be_met ? &narrowest : &wider);
        if (wider.can_be_met)
            return wider;
    }
    return narrowest;
}

void gf_terms_clear(GfTerms *terms)
{
    g_clear_pointer(&terms->barred, g_hash_table_unref);
    g_clear_pointer(&terms->queues, g_ptr_array_unref);
}

char *gf_terms_list_barred(const GfTerms *terms)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    GHashTableIter each;
    gpointer key;
    g_hash_table_iter_init(&each, terms->barred);
    while (g_hash_table_iter_next(&each, &key, NULL)) {
        const GfNodeType *shape = key;
        if (is_within(terms->charge, shape->spare))
            g_ptr_array_add(lists, shape->nodes);
    }
    g_ptr_array_sort(lists, gf_text_compare_naturally);
    return lists->len > 0 ? gf_strings_join(lists, ",") : NULL;
}
