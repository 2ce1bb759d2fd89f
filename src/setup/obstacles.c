/*
 * At each new step Slurm puts its filter on the whole job, and numbers the step's GPUs from 0. A
 * script that was numbered without the filter then counts wrongly, unless the fence has numbered
 * it so already. The other way round, the filter stays on the job, and its new steps count wrongly.
 */
#include "setup/obstacles.h"

#include "base/numbers.h"
#include "base/text.h"
#include "collect/gather.h"
#include "host/file.h"

#define MAX_NAMED 10
#define CONTROLLER_TIMEOUT 3
#define NODE_TIMEOUT 30

typedef struct {
    const GfSnapshot *snapshot;
    GfClusterIndex *index;
    GHashTable *fences; /* node -> its GfFenceStatus */
    gboolean has_queue; /* a GPU job may start at any moment */
} Evidence;

static gboolean has_queue(const GfCluster *cluster)
{
    GF_FOREACH (const GfJob, job, cluster->jobs)
        if (job->state == GF_JOB_PENDING && job->ask && job->ask->is_ready)
            return TRUE;
    return FALSE;
}

static void add_unfit_jobs(const Evidence *evidence, const char *node, GArray *jobs)
{
    const GfFenceStatus *fence = g_hash_table_lookup(evidence->fences, node);
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(evidence->index, node)) {
        g_autofree char *number = g_strdup_printf("%" PRId64, job_on_node->job->id);
        if (gf_job_on_node_has_gpu(job_on_node) &&
            !(fence && gf_strings_contain(fence->fitting_jobs, number)))
            gf_numbers_add(jobs, job_on_node->job->id);
    }
}

/* Whether a job could start there unfenced before slurmd has read the new file. */
static gboolean may_start_unfit(const Evidence *evidence, const char *node)
{
    const GfNodeState *state = gf_cluster_node(evidence->index, node);
    return evidence->has_queue && state && state->available &&
           !gf_fence_covers_jobs(g_hash_table_lookup(evidence->fences, node));
}

static gboolean is_here(const GfSnapshot *snapshot, const char *name)
{
    const GfNode *node = gf_config_node(snapshot->config, name);
    const GfNode *own = gf_config_node(snapshot->config, snapshot->machine->node);
    return g_str_equal(name, snapshot->machine->node) ||
           (node && own && g_str_equal(node->hostname, own->hostname));
}

/* Fills `fences`, which borrows from the result. Fails if some node that matters is unheard. */
static GPtrArray *read_fences(Evidence *evidence, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    GF_FOREACH (char, node, nodes) {
        g_autoptr(GArray) jobs = gf_numbers_new();
        add_unfit_jobs(evidence, node, jobs);
        if (is_here(evidence->snapshot, node))
            g_hash_table_insert(evidence->fences, node, evidence->snapshot->machine->fence);
        else if (jobs->len > 0 || may_start_unfit(evidence, node))
            g_ptr_array_add(others, node);
    }
    if (others->len == 0)
        return NULL;
    g_autofree char *list = gf_strings_join(others, ",");
    GfCollectOptions request = {
        .timeout = CONTROLLER_TIMEOUT, .allow_bpf = TRUE, .only_gpus = TRUE};
    GPtrArray *answers =
        gf_gather(&request, &(GfGathering){list, GF_VIA_LOGIN, NULL, NODE_TIMEOUT, NULL}, error);
    for (guint i = 1; answers && i < answers->len; i++) {
        const GfMachine *machine = ((const GfSnapshot *)answers->pdata[i])->machine;
        g_hash_table_insert(evidence->fences, machine->node, machine->fence);
    }
    const GPtrArray *absences = answers ? ((const GfSnapshot *)answers->pdata[0])->absences : NULL;
    if (absences && absences->len > 0) {
        const GfAbsence *first = absences->pdata[0];
        gf_fail(error, "%s: %s", first->node, first->detail);
    }
    return answers;
}

static char *name_jobs(GArray *jobs, gboolean turns_on)
{
    gf_numbers_sort(jobs);
    g_autofree char *list = gf_numbers_summarize(jobs, MAX_NAMED);
    return g_strdup_printf("job%s %s, which %s, could lose %s GPUs", gf_plural(jobs->len), list,
                           turns_on ? "started unfenced" : "started under Slurm's filter",
                           jobs->len == 1 ? "its" : "their");
}

static char *find_in_cluster(const GfSnapshot *snapshot, gboolean turns_on)
{
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GHashTable) fences = g_hash_table_new(g_str_hash, g_str_equal);
    Evidence evidence = {snapshot, index, fences, has_queue(snapshot->cluster)};
    g_autoptr(GPtrArray) nodes = gf_snapshot_gpu_nodes(snapshot);
    g_autoptr(GError) unheard = NULL;
    G_GNUC_UNUSED g_autoptr(GPtrArray) answers =
        turns_on ? read_fences(&evidence, nodes, &unheard) : NULL;

    g_autoptr(GArray) jobs = gf_numbers_new();
    g_autoptr(GPtrArray) open_nodes = g_ptr_array_new();
    GF_FOREACH (char, node, nodes) {
        add_unfit_jobs(&evidence, node, jobs);
        if (may_start_unfit(&evidence, node))
            g_ptr_array_add(open_nodes, node);
    }
    if (jobs->len + open_nodes->len == 0)
        return NULL;
    if (unheard)
        return g_strdup_printf("not every node has said whether its GPU jobs are fenced (%s)",
                               unheard->message);
    if (jobs->len > 0)
        return name_jobs(jobs, turns_on);
    g_autofree char *names = gf_strings_summarize(open_nodes, MAX_NAMED);
    return g_strdup_printf("a waiting GPU job could start on %s before slurmd is restarted", names);
}

/* A captured machine has no controller to ask. */
static char *find_in_capture(const GfMachine *machine, gboolean turns_on)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    GF_FOREACH (const GfProcess, holder, machine->holders)
        if (holder->job != GF_UNKNOWN)
            gf_numbers_add(jobs, holder->job);
    return jobs->len > 0 ? name_jobs(jobs, turns_on) : NULL;
}

char *gf_obstacle_find(const GfPlan *plan, gboolean turns_on)
{
    const GfSnapshot *snapshot = plan->snapshot;
    if (!gf_root_is_live(plan->choice.root))
        return find_in_capture(snapshot->machine, turns_on);
    if (!snapshot->cluster)
        return g_strdup_printf("it is not known which jobs run (%s)", snapshot->controller_failure);
    if (snapshot->cluster->jobs_hidden || !snapshot->machine->sees_all)
        return g_strdup("only root can tell which jobs would suffer");
    return find_in_cluster(snapshot, turns_on);
}
