#include "policy/ruling.h"

#include "base/text.h"
#include "policy/amend.h"
#include "policy/harm.h"

/* What one partition of the job's list makes of it. */
typedef struct {
    const GfQueue *queue;
    GArray *candidates;
    gint64 nodes; /* that Slurm would use; 0 if the job does not fit */
    GfResponse stranding;
    GfDecision outcome;
    GPtrArray *messages;
} Hearing;

static void hearing_free(gpointer data)
{
    Hearing *hearing = data;
    g_array_unref(hearing->candidates);
    g_ptr_array_unref(hearing->messages);
    g_free(hearing);
}

/* Takes `message`. A refusal's reason stands alone. */
static void object(Hearing *hearing, GfResponse response, char *message)
{
    GfDecision outcome = response == GF_RESPONSE_WARN ? GF_RULING_WARN : GF_RULING_REFUSE;
    if (outcome > hearing->outcome)
        g_ptr_array_set_size(hearing->messages, 0);
    hearing->outcome = outcome;
    g_ptr_array_add(hearing->messages, message);
}

static gboolean all_have_spares(const GArray *candidates)
{
    for (guint i = 0; i < candidates->len; i++)
        if (!gf_shape_has_spares(g_array_index(candidates, GfCandidate, i).shape))
            return FALSE;
    return TRUE;
}

/* A job that fits nowhere is Slurm's to refuse. */
static char *find_harm(const Hearing *hearing, const GfDemand *demand, GfShare share)
{
    return hearing->nodes ? gf_harm_describe(demand, hearing->candidates, hearing->nodes, share)
                          : NULL;
}

/* Returns whether it objects. */
static gboolean hear_stranding(Hearing *hearing, const GfDemand *demand)
{
    g_auto(GfTerms) terms = {0};
    if (hearing->stranding == GF_RESPONSE_RESERVE) {
        gint64 nodes = MAX(hearing->nodes, demand->job.min_nodes);
        terms = gf_terms_find(demand, hearing->candidates, nodes, GF_RESPONSE_RESERVE);
        if (terms.can_be_met || !gf_terms_charge(&terms))
            return FALSE;
    }
    char *harm = find_harm(hearing, demand, hearing->queue->share);
    if (!harm && hearing->stranding == GF_RESPONSE_RESERVE)
        harm = gf_harm_describe_excess(terms.charge);
    if (harm)
        object(hearing, hearing->stranding, harm);
    return harm != NULL;
}

/* What only `strict` refuses. No job is narrowed or charged for it. */
static void hear_strictly(Hearing *hearing, const GfDemand *demand)
{
    const GfSubmitRules *rules = hearing->queue->rules;
    char *harm = find_harm(hearing, demand, hearing->queue->counted);
    if (harm)
        object(hearing, rules->strict == GF_STRICT_YES ? rules->stranding : GF_RESPONSE_WARN, harm);
}

static Hearing *hear(GfRuling *ruling, const GfSite *site, const GfQueue *queue,
                     const GfDemand *demand)
{
    Hearing *hearing = g_new(Hearing, 1);
    *hearing = (Hearing){queue,
                         gf_candidates_find(site, queue, demand),
                         0,
                         GF_RESPONSE_ALLOW,
                         GF_RULING_ACCEPT,
                         gf_strings_new()};
    hearing->nodes = gf_spread_narrowest(demand, hearing->candidates, demand->job.min_nodes);
    const GfSubmitRules *rules = queue->rules;
    if (gf_submit_rules_exempt(rules, &demand->job.submitter))
        return hearing;

    if (rules->no_gpu != GF_RESPONSE_ALLOW && queue->has_gpu_nodes && !queue->has_plain_nodes &&
        !gf_demand_has_gpu(demand))
        object(hearing, rules->no_gpu,
               g_strdup_printf("partition %s is for jobs with GPUs, and this one asks for none; "
                               "add --gres=gpu:1, or choose another partition",
                               queue->partition->name));
    if (hearing->outcome == GF_RULING_REFUSE || rules->stranding == GF_RESPONSE_ALLOW ||
        queue->partition->whole_nodes)
        return hearing;
    if (!gf_queue_can_strand(queue) || demand->job.exclusive) {
        hear_strictly(hearing, demand);
        return hearing;
    }

    hearing->stranding = rules->stranding;
    if (hearing->stranding == GF_RESPONSE_RESERVE && !all_have_spares(hearing->candidates)) {
        hearing->stranding = GF_RESPONSE_WARN;
        gf_replace(&ruling->doubt,
                   g_strdup_printf("nothing is reserved in partition %s, as some of its nodes "
                                   "lack the spare GRES; `gpufence setup` prints the lines",
                                   queue->partition->name));
    }
    if (!hear_stranding(hearing, demand) &&
        (queue->counted.cpus > queue->share.cpus || queue->counted.memory > queue->share.memory))
        hear_strictly(hearing, demand);
    return hearing;
}

/* Fails for a partition that the files do not have, such as one made with scontrol. */
static GPtrArray *find_queues(const GfSite *site, const char *partitions, GError **error)
{
    g_autoptr(GPtrArray) names = gf_text_words(partitions, ",");
    g_autoptr(GPtrArray) queues = g_ptr_array_new();
    GF_FOREACH (const char, name, names) {
        GfQueue *queue = g_hash_table_lookup(site->queue_by_name, name);
        if (!queue) {
            g_autofree char *shown = gf_text_clip(name);
            gf_fail(error, "slurm.conf has no partition %s", shown);
            return NULL;
        }
        if (!g_ptr_array_find(queues, queue, NULL))
            g_ptr_array_add(queues, queue);
    }
    if (queues->len == 0 && site->default_queue)
        g_ptr_array_add(queues, (gpointer)site->default_queue);
    if (queues->len > 0)
        return g_steal_pointer(&queues);
    gf_fail(error, "slurm.conf has no default partition");
    return NULL;
}

/* The job goes by the mildest hearing, of those in which it fits if there are any. */
static const Hearing *find_mildest(const GPtrArray *hearings)
{
    const Hearing *mildest = hearings->pdata[0];
    GF_FOREACH (const Hearing, hearing, hearings)
        if (!hearing->nodes == !mildest->nodes ? hearing->outcome < mildest->outcome
                                               : hearing->nodes > 0)
            mildest = hearing;
    return mildest;
}

static void leave_out_refusers(GfRuling *ruling, GPtrArray *hearings)
{
    for (guint i = hearings->len; i-- > 0;) {
        const Hearing *hearing = hearings->pdata[i];
        if (hearing->outcome != GF_RULING_REFUSE)
            continue;
        g_ptr_array_add(ruling->messages, g_strdup_printf("this job will not run in %s: %s",
                                                          hearing->queue->partition->name,
                                                          (char *)hearing->messages->pdata[0]));
        g_ptr_array_remove_index(hearings, i);
    }
}

static char *list_partitions(const GPtrArray *hearings)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const Hearing, hearing, hearings)
        g_ptr_array_add(names, (gpointer)hearing->queue->partition->name);
    return gf_strings_join(names, ",");
}

/* Holds a job that is accepted to what it was judged by. */
static void hold(GfRuling *ruling, const GfDemand *demand, GPtrArray *hearings)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(GfCandidate));
    GfResponse strictest = GF_RESPONSE_ALLOW;
    gint64 nodes = 0;
    GF_FOREACH (const Hearing, hearing, hearings) {
        strictest = MAX(strictest, hearing->stranding);
        if (hearing->stranding >= GF_RESPONSE_REJECT)
            nodes = MAX(nodes, hearing->nodes);
    }
    GF_FOREACH (const Hearing, hearing, hearings)
        if (hearing->stranding == strictest)
            g_array_append_vals(candidates, hearing->candidates->data, hearing->candidates->len);

    if (strictest < (nodes ? GF_RESPONSE_REJECT : GF_RESPONSE_RESERVE))
        return;
    nodes = MAX(nodes, demand->job.min_nodes);
    g_auto(GfTerms) terms = gf_terms_find(demand, candidates, nodes, strictest);
    gf_amend_for_terms(ruling, demand, &terms, nodes);
    /* Slurm can refuse a whole list for a partition in which our terms leave the job no nodes. */
    for (guint i = hearings->len; terms.can_be_met && i-- > 0;) {
        const Hearing *hearing = hearings->pdata[i];
        if (hearing->stranding == strictest &&
            !g_ptr_array_find(terms.queues, hearing->queue, NULL))
            g_ptr_array_remove_index(hearings, i);
    }
}

static gboolean judge(GfRuling *ruling, const GfSite *site, const GfJobRequest *request,
                      GError **error)
{
    g_auto(GfDemand) demand;
    g_autoptr(GPtrArray) hearings = g_ptr_array_new_with_free_func(hearing_free);
    if (!gf_demand_init(&demand, request, error))
        return FALSE;
    /* Where Slurm lets a job choose the cores that are set aside, that job gets whole nodes. */
    const GfPair *choice = gf_config_find(site->config, GF_ROLE_SLURM, "AllowSpecResourcesUsage");
    demand.job.exclusive |=
        request->has_core_spec && choice && gf_config_parse_boolean(choice->value) == GF_YES;
    ruling->has_gres = demand.gres->len > 0;
    g_autoptr(GPtrArray) queues = find_queues(site, request->partitions, error);
    if (!queues)
        return FALSE;
    ruling->memory = gf_demand_settle_defaults(&demand, queues);
    GF_FOREACH (const GfQueue, queue, queues)
        g_ptr_array_add(hearings, hear(ruling, site, queue, &demand));

    const Hearing *mildest = find_mildest(hearings);
    ruling->outcome = mildest->outcome;
    GF_FOREACH (const char, message, mildest->messages)
        g_ptr_array_add(ruling->messages, g_strdup(message));
    if (ruling->outcome != GF_RULING_REFUSE) {
        leave_out_refusers(ruling, hearings);
        hold(ruling, &demand, hearings);
    }
    if (hearings->len < queues->len)
        ruling->partitions = list_partitions(hearings);
    return TRUE;
}

GfRuling *gf_ruling_judge(const GfSite *site, const GfJobRequest *request)
{
    GfRuling *ruling = g_new0(GfRuling, 1);
    ruling->messages = gf_strings_new();
    g_autoptr(GError) error = NULL;
    if (!judge(ruling, site, request, &error))
        gf_replace(&ruling->doubt, g_strconcat("accepted unjudged: ", error->message, NULL));
    return ruling;
}
