/* One GPU given to two jobs, of which at least one was promised the whole of it. */
#include "rules/check.h"

#include "base/numbers.h"
#include "model/gres.h"

#define NO_IDX "the records do not say which GPU each job has; save them with `scontrol -d`"

typedef struct {
    gint64 idx;
    const GfJobOnNode *job_on_node;
    gboolean whole;
} Claim;

static int compare_claims(gconstpointer a, gconstpointer b)
{
    return (int)(((const Claim *)a)->idx - ((const Claim *)b)->idx);
}

/* Sorted by IDX. Sets `partial` if some running job's GPUs are not known. */
static GArray *list_claims(const GPtrArray *jobs_on_node, gint64 gpu_count, gboolean *partial)
{
    GArray *claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        for (int whole = FALSE; whole <= TRUE && job_on_node->job->state == GF_JOB_RUNNING;
             whole++) {
            g_autoptr(GArray) indexes = gf_gres_gpu_indexes(job_on_node->gres, !whole);
            if (!indexes && gpu_count == 1 && job_on_node->allocation->exact)
                indexes = gf_numbers_parse("0");
            *partial |= !indexes;
            for (guint i = 0; indexes && i < indexes->len; i++)
                g_array_append_vals(claims, &(Claim){gf_numbers_at(indexes, i), job_on_node, whole},
                                    1);
        }
    }
    g_array_sort(claims, compare_claims);
    return claims;
}

static gboolean conflict(const Claim *claims, guint count)
{
    gboolean any_whole = FALSE, several_jobs = FALSE;
    for (guint i = 0; i < count; i++) {
        any_whole |= claims[i].whole;
        several_jobs |= claims[i].job_on_node->job != claims[0].job_on_node->job;
    }
    return any_whole && several_jobs;
}

static GfFinding *report(GfCheck *check, GfSeverity severity, const char *node, gint64 idx)
{
    /* The later job keeps its allocation while it waits, which must not drain the node. */
    gboolean is_fenced = gf_check_is_fenced(check, node);
    GfFinding *finding =
        gf_check_report_on(check, is_fenced ? GF_SEVERITY_WARNING : severity, node,
                           "a GPU on " GF_NODES " %s given out twice%s",
                           severity == GF_SEVERITY_ERROR ? "is" : "may be",
                           is_fenced ? ", and the fence makes the later job wait" : "");
    const GfNodeView *view = check->view;
    const GfSlot *slot = view && !view->owners_doubt && g_str_equal(view->name, node) && idx >= 0 &&
                                 idx < view->map->slots->len
                             ? view->map->slots->pdata[idx]
                             : NULL;
    g_autofree char *name = slot && slot->gpu ? gf_gpu_describe(slot->gpu) : NULL;
    if (idx != GF_UNKNOWN)
        gf_finding_fact(finding, "GPU", "IDX:%" PRId64 " of %s%s%s", idx, node, name ? " = " : "",
                        name ? name : "");
    if (!is_fenced)
        gf_finding_step(finding, "requeue the later job");
    gf_finding_step(
        finding,
        "%supgrade Slurm to 23.11.5 or later, or keep shards and whole GPUs on different nodes",
        is_fenced ? "" : "then ");
    if (!is_fenced)
        gf_finding_step(finding, "or enforce the fence, which makes such a job wait or move");
    return finding;
}

static void add_job_on_node(GfFinding *finding, const GfJobOnNode *job_on_node, const char *node)
{
    g_autofree char *job = gf_job_describe(job_on_node->job);
    gf_finding_fact(finding, "given to", "%s as %s on %s", job,
                    job_on_node->allocation->gres ? job_on_node->allocation->gres : "", node);
    gf_numbers_add(finding->jobs, job_on_node->job->id);
}

/*
 * A job record that a user's text has forged in full looks real, but uses CPUs that are not in use.
 */
static gboolean contradicts_node(const GfNodeState *state, const GPtrArray *jobs_on_node)
{
    gint64 cpus = 0;
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        if (job_on_node->job->state == GF_JOB_RUNNING)
            cpus += MAX(job_on_node->allocation->cpus, 0);
    return state && state->cpus_allocated != GF_UNKNOWN && state->cpus_allocated < state->cpus &&
           cpus > state->cpus_allocated * MAX(MIN(state->threads_per_core, G_MAXUINT16), 1);
}

static gboolean check_jobs(GfCheck *check, const char *node, const GArray *claims, gboolean proven)
{
    gboolean doubtful = !proven && check->cluster->from_text &&
                        contradicts_node(gf_cluster_node(check->index, node),
                                         gf_cluster_jobs_on_node(check->index, node));
    gboolean found = FALSE;
    for (guint first = 0, count = 1; first < claims->len; first += count, count = 1) {
        const Claim *same = &g_array_index(claims, Claim, first);
        while (first + count < claims->len && same[count].idx == same->idx)
            count++;
        if (!conflict(same, count))
            continue;
        found = TRUE;
        GfFinding *finding =
            report(check, doubtful ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR, node, same->idx);
        for (guint i = 0; i < count; i++)
            add_job_on_node(finding, same[i].job_on_node, node);
        if (doubtful)
            gf_finding_fact(finding, "ambiguous",
                            "these jobs have more CPUs than the node's record has in use");
        if (!proven && check->cluster->from_text)
            gf_finding_fact(finding, "source",
                            "saved text, which a job's name can imitate; confirm it live");
    }
    return found;
}

/*
 * Whether the node's own record shows whole and shared use of one GPU. Sets `idx` if it says which.
 */
static gboolean record_proves(const GfNodeState *state, const char *text, gint64 *idx)
{
    g_autoptr(GPtrArray) used = gf_gres_items(text);
    g_autoptr(GArray) whole = gf_gres_gpu_indexes(used, FALSE);
    g_autoptr(GArray) shared = gf_gres_find_gpus_in_parts(used);
    gint64 gpus = gf_gres_count_in(state->gres, "gpu");
    for (guint i = 0; whole && shared && i < whole->len; i++)
        if (gf_numbers_contain(shared, *idx = gf_numbers_at(whole, i)))
            return TRUE;
    *idx = gpus == 1 ? 0 : GF_UNKNOWN;
    return gpus > 0 && gf_gres_count(used, "gpu") >= gpus && gf_gres_count_shared(used) > 0;
}

static void report_record(GfCheck *check, const GfNodeState *state, const char *proof, gint64 idx)
{
    /* One job with the whole node may hold the GPUs and their shards, all of both. */
    const GPtrArray *jobs_on_node = gf_cluster_jobs_on_node(check->index, state->name);
    g_autoptr(GPtrArray) used = gf_gres_items(proof);
    g_autoptr(GPtrArray) configured = gf_gres_items(state->gres);
    gboolean may_be_one_job = state->cpus_allocated >= state->cpus && jobs_on_node->len < 2 &&
                              gf_gres_count_shared(used) == gf_gres_count_shared(configured);
    if (may_be_one_job && jobs_on_node->len == 1)
        return;

    GfFinding *finding =
        report(check, may_be_one_job ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR, state->name, idx);
    gf_finding_fact(finding, "node", "%s has %s, and in use %s", state->name,
                    state->gres ? state->gres : "", proof);
    if (may_be_one_job)
        gf_finding_fact(finding, "ambiguous", "one job with the whole node would look the same");
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        if (gf_job_on_node_has_gpu(job_on_node))
            add_job_on_node(finding, job_on_node, state->name);
}

static void check_node(GfCheck *check, const char *node)
{
    const GfNodeState *state = gf_cluster_node(check->index, node);
    const GfNode *declared = gf_config_node(check->config, node);
    const char *gres = declared ? gf_pair_value(declared->spec->gres_pair) : NULL;
    if (state)
        gres = state->gres;
    g_autoptr(GPtrArray) configured = gf_gres_items(gres);
    GF_FOREACH (const GfGres, item, configured)
        if (item->no_consume && g_str_equal(item->name, "gpu"))
            return;

    gint64 idx = GF_UNKNOWN;
    const char *proof = NULL;
    if (state && record_proves(state, state->gres_used, &idx))
        proof = state->gres_used;
    else if (state && record_proves(state, state->gres_allocated, &idx))
        proof = state->gres_allocated;

    gboolean partial = FALSE;
    g_autoptr(GArray) claims = list_claims(gf_cluster_jobs_on_node(check->index, node),
                                           gf_gres_count(configured, "gpu"), &partial);
    if (check_jobs(check, node, claims, proof != NULL))
        return;
    if (proof)
        report_record(check, state, proof, idx);
    else if (partial)
        gf_check_skip(check, NO_IDX);
}

void gf_rule_gpu_double_booked(GfCheck *check)
{
    if (!check->cluster->has_jobs || check->cluster->jobs_hidden)
        gf_check_skip(check,
                      "some or all job records are lacking, and node records show only some cases");
    GF_FOREACH (const char, node, gf_cluster_node_names(check->index))
        check_node(check, node);
}
