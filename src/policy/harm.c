#include "policy/harm.h"

#include "base/text.h"
#include "model/gres.h"
#include "policy/stranding.h"

typedef struct {
    const GfCandidate *where;
    GfFootprint footprint;
    gint64 gpus; /* that the job takes, whole or in part */
    GfShare share;
    GfStranding stranding;
} Harm;

static Harm assess(const GfDemand *demand, const GfCandidate *where, GfFootprint footprint,
                   GfShare share)
{
    const GfNodeType *shape = where->shape;
    Harm harm = {.where = where, .footprint = footprint};
    if (shape->gpus == 0)
        return harm;
    harm.gpus = gf_spread_gpus_taken(demand, shape, footprint.gpus);
    harm.share = gf_share_kept(share, (GfFree){shape->gpus, shape->size.cpus, shape->size.memory});
    /* A job that names no number of GPUs is taken to want all that come with its node. */
    if (demand->job.exclusive) {
        harm.stranding.gpus = footprint.gpus > 0 ? shape->gpus - footprint.gpus : 0;
        return harm;
    }
    /* A job that is alone leaves each shared core to the next. */
    if (where->queue->partition->shares_cpus)
        harm.share.cpus = 0;
    GfFree left = {shape->gpus - harm.gpus, shape->size.cpus - footprint.held.cpus,
                   shape->size.memory - footprint.held.memory};
    harm.stranding = gf_stranding(left, harm.share);
    return harm;
}

/* The most that the job may hold. Either is GF_UNKNOWN if the job keeps within it. */
static GfAmount find_limits(const Harm *harm)
{
    const GfNodeType *shape = harm->where->shape;
    gint64 others = shape->gpus - harm->gpus, unit = gf_candidate_cpu_unit(harm->where);
    gint64 cpus = shape->size.cpus - others * harm->share.cpus;
    gint64 memory = shape->size.memory - others * harm->share.memory;
    return (GfAmount){harm->footprint.held.cpus > cpus ? cpus / unit * unit : GF_UNKNOWN,
                      shape->size.memory != GF_UNKNOWN && harm->footprint.held.memory > memory
                          ? memory
                          : GF_UNKNOWN};
}

/* Of the two, those that pass their `limits`. */
static void append_amount(GString *text, GfAmount amount, GfAmount limits, gboolean all_memory)
{
    g_autofree char *memory = gf_memory_format(amount.memory);
    if (limits.cpus != GF_UNKNOWN)
        g_string_append_printf(text, "%" PRId64 " CPU%s", amount.cpus, gf_plural(amount.cpus));
    if (limits.cpus != GF_UNKNOWN && limits.memory != GF_UNKNOWN)
        g_string_append(text, " and ");
    if (limits.memory != GF_UNKNOWN && all_memory)
        g_string_append(text, "all of a node's memory");
    else if (limits.memory != GF_UNKNOWN)
        g_string_append_printf(text, "%s of memory", memory);
}

/* The fewest GPUs with which the same tasks strand none. 0 if more GPUs only bring more need. */
static gint64 count_gpus_that_pass(const GfDemand *demand, const Harm *harm)
{
    const GfNodeType *shape = harm->where->shape;
    for (gint64 gpus = harm->gpus + 1; gpus <= shape->gpus; gpus++) {
        GfFootprint footprint = gf_footprint(demand, harm->where, harm->footprint.tasks, gpus);
        if (gf_footprint_fits(footprint, shape) &&
            assess(demand, harm->where, footprint, harm->share).stranding.gpus == 0)
            return gpus;
    }
    return 0;
}

static char *describe(const GfDemand *demand, const Harm *harm, gint64 nodes)
{
    GfAmount limits = find_limits(harm);
    gint64 whole = harm->footprint.gpus, enough = count_gpus_that_pass(demand, harm);
    gboolean can_shrink = limits.cpus != 0 && limits.memory != 0;
    GString *text = g_string_new(nodes > 1 ? "on each node, " : "");
    if (whole > 0)
        g_string_append_printf(text, "%" PRId64 " GPU%s with ", whole, gf_plural(whole));
    else
        g_string_append(text, harm->gpus > 0 ? "a part of a GPU with " : "a job with no GPU and ");
    append_amount(text, harm->footprint.held, limits, harm->footprint.all_memory);
    g_string_append_printf(text, " leave%s %" PRId64 " GPU%s unusable; ask ", whole > 1 ? "" : "s",
                           harm->stranding.gpus, gf_plural(harm->stranding.gpus));
    if (can_shrink) {
        g_string_append(text, "for at most ");
        append_amount(text, limits, limits, FALSE);
        g_string_append(text, enough ? ", or " : "");
    }
    if (enough)
        g_string_append_printf(text, "for %" PRId64 " GPU%s", enough, gf_plural(enough));
    else if (!can_shrink)
        g_string_append_printf(text, "for the whole node with --exclusive%s",
                               whole > 0 ? ", and for all its GPUs" : "");
    return g_string_free(text, FALSE);
}

static char *describe_whole_node(const GfDemand *demand, const Harm *harm, gint64 nodes)
{
    gint64 asked = harm->footprint.gpus;
    return g_strdup_printf("%sa whole node for %" PRId64 " GPU%s leaves %" PRId64
                           " GPU%s unusable; leave out %s, or ask for %" PRId64 " GPUs",
                           nodes > 1 ? "on each node, " : "", asked, gf_plural(asked),
                           harm->stranding.gpus, gf_plural(harm->stranding.gpus),
                           demand->job.has_core_spec ? "--exclusive and --core-spec"
                                                     : "--exclusive",
                           harm->where->shape->gpus);
}

char *gf_harm_describe(const GfDemand *demand, const GArray *candidates, gint64 nodes,
                       GfShare share)
{
    Harm least = {0};
    gint64 unharmed = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const GfCandidate *where = &g_array_index(candidates, GfCandidate, i);
        GfFootprint footprint = gf_footprint_even(demand, where, nodes);
        if (!gf_footprint_fits(footprint, where->shape))
            continue;
        Harm harm = assess(demand, where, footprint, share);
        if (harm.stranding.gpus == 0)
            unharmed += where->count;
        else if (!least.where || harm.stranding.gpus < least.stranding.gpus)
            least = harm;
    }
    if (!least.where || unharmed >= nodes)
        return NULL;
    return demand->job.exclusive ? describe_whole_node(demand, &least, nodes)
                                 : describe(demand, &least, nodes);
}

char *gf_harm_describe_excess(GfAmount excess)
{
    GString *text = g_string_new("on one node this job could take ");
    GfAmount shown = {excess.cpus ? 0 : GF_UNKNOWN, excess.memory ? 0 : GF_UNKNOWN};
    append_amount(text, excess, shown, FALSE);
    g_string_append(text, " beyond what its GPUs bring, and too few nodes have that to spare; ask "
                          "for less, or for more GPUs on each node");
    return g_string_free(text, FALSE);
}
