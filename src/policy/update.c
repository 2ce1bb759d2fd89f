#include "policy/update.h"

#include "base/text.h"

static gboolean is_guarded(const GfQueue *queue, const char *user)
{
    const GfSubmitRules *rules = queue->rules;
    gboolean is_judged = rules->strict == GF_STRICT_YES
                             ? queue->has_gpu_nodes && !queue->partition->whole_nodes
                             : gf_queue_can_strand(queue);
    return !gf_submit_rules_exempt(rules, &(GfSubmitter){.user = user}) &&
           ((rules->stranding >= GF_RESPONSE_REJECT && is_judged) ||
            (rules->no_gpu == GF_RESPONSE_REJECT && queue->has_gpu_nodes &&
             !queue->has_plain_nodes));
}

static const char *find_objection(const GfQueue *queue, const GfJobUpdate *update)
{
    const GfSubmitRules *rules = queue->rules;
    if (update->partitions)
        return "a job cannot be moved into this partition";
    if (update->size)
        return "a job's nodes, tasks, CPUs, memory and GPUs cannot be changed here";
    if (update->placement && queue->stocks->len > 1)
        return "a job's choice of nodes cannot be changed here";
    if ((update->account && rules->exempt_accounts->len > 0) ||
        (update->qos && rules->exempt_qos->len > 0) ||
        (update->reservation && rules->exempt_reservations->len > 0))
        return "a job's account, QOS or reservation cannot be changed here";
    return NULL;
}

const char *gf_update_objection(const GfSite *site, const GfJobUpdate *update)
{
    /* Unless the update names the job's partitions, it may be in any. "" is the default one. */
    GF_FOREACH (const GfQueue, queue, site->queues) {
        gboolean may_be_here =
            !update->partitions ||
            (*update->partitions ? gf_text_list_has(update->partitions, queue->partition->name)
                                 : queue == site->default_queue);
        const char *objection =
            may_be_here && is_guarded(queue, update->user) ? find_objection(queue, update) : NULL;
        if (objection)
            return objection;
    }
    return NULL;
}
