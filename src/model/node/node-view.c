#include "model/node/node-view.h"

#include "base/numbers.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/node/expected.h"

const char *const gf_verdict_names[] = {"unknown", "entitled", "expected",   "trespass",
                                        "escaped", "leftover", "only-holds", "double-booked"};

GPtrArray *gf_config_records_for(const GfConfig *config, const char *node)
{
    const GfNode *declared = gf_config_node(config, node);
    if (declared)
        return g_ptr_array_ref(declared->group->records);

    GPtrArray *records = g_ptr_array_copy(config->shared_records, NULL, NULL);
    GF_FOREACH (GfGresRecord, record, config->gres_records) {
        g_autoptr(GPtrArray) names = gf_hostlist_names(record->unknown_nodes);
        if (gf_strings_contain(names, node))
            g_ptr_array_add(records, record);
    }
    return records;
}

gboolean gf_node_view_is_node(const GfNodeView *view)
{
    return view->node || view->state;
}

gboolean gf_node_view_is_dynamic(const GfNodeView *view)
{
    return view->node ? gf_node_spec_is_dynamic(view->node->spec)
                      : view->state && gf_node_state_has(view->state, "DYNAMIC_NORM");
}

gboolean gf_node_view_knows_map(const GfNodeView *view)
{
    return !view->map_doubt && !view->map->guess;
}

static gboolean overlaps(const GfGpu *a, const GfGpu *b)
{
    return a == b || g_strcmp0(a->parent, b->device) == 0 || g_strcmp0(b->parent, a->device) == 0;
}

static gboolean slot_covers(const GfIdxMap *map, gint64 idx, const GfGpu *gpu)
{
    const GfSlot *slot = idx < map->slots->len ? map->slots->pdata[idx] : NULL;
    return slot && slot->gpu && overlaps(slot->gpu, gpu);
}

/* The IDX of the GPUs that a job has whole, or in part. NULL if its record does not say. */
static GArray *list_given(const GfIdxMap *map, const GfJobOnNode *job_on_node, gboolean shared)
{
    GArray *indexes = gf_gres_gpu_indexes(job_on_node->gres, shared);
    return !indexes && map->declared == 1 ? gf_numbers_parse("0") : indexes;
}

static GfYesNo was_given(const GfIdxMap *map, const GfJobOnNode *job_on_node, const GfGpu *gpu)
{
    GfYesNo answer = GF_NO;
    for (int shared = FALSE; shared <= TRUE; shared++) {
        g_autoptr(GArray) indexes = list_given(map, job_on_node, shared);
        if (!indexes)
            answer = GF_UNSURE;
        for (guint i = 0; indexes && i < indexes->len; i++)
            if (slot_covers(map, gf_numbers_at(indexes, i), gpu))
                return GF_YES;
    }
    return answer;
}

static void add_owners(GfNodeView *view, const char *node, const GfIdxMap *map)
{
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(view->index, node)) {
        GF_FOREACH (GfGpuUse, use, view->gpus) {
            GfYesNo given = was_given(map, job_on_node, use->gpu);
            GPtrArray *owners = map == view->map ? use->owners : use->sibling_owners;
            if (given == GF_YES && !g_ptr_array_find(owners, job_on_node->job, NULL))
                g_ptr_array_add(owners, (gpointer)job_on_node->job);
            if (given == GF_UNSURE && !view->owners_doubt)
                view->owners_doubt = "the job records give no IDX; save `scontrol -d show job`";
        }
    }
}

/* Several slurmd may share one machine. Their jobs' processes all show up in the one scan. */
static void add_sibling_owners(GfNodeView *view)
{
    const GfConfig *config = view->snapshot->config;
    GF_FOREACH (const GfNode, other, config->nodes) {
        if (other == view->node || !g_str_equal(other->hostname, view->node->hostname) ||
            gf_cluster_jobs_on_node(view->index, other->name)->len == 0)
            continue;
        g_autoptr(GfIdxMap) map = gf_idx_map_new(config, other->spec->gres, other->group->records,
                                                 view->snapshot->machine);
        add_owners(view, other->name, map);
        if (!view->owners_doubt)
            view->owners_doubt = map->guess;
    }
}

/* Of two that start in one second the whole one is the later, as that is Slurm's known defect. */
static gboolean came_first(const GfJob *job, gboolean in_parts, const GfJob *rival)
{
    return job->started != GF_UNKNOWN && rival->started != GF_UNKNOWN &&
           (job->started < rival->started || (job->started == rival->started && in_parts));
}

static void add_double_booked(const GfNodeView *view, GfGpuUse *use)
{
    GF_FOREACH (const GfGres, item, view->declared)
        if (item->no_consume && g_str_equal(item->name, "gpu"))
            return;
    g_autoptr(GPtrArray) whole = g_ptr_array_new(), parts = g_ptr_array_new();
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(view->index, view->name)) {
        for (int shared = FALSE; shared <= TRUE && job_on_node->job->state == GF_JOB_RUNNING;
             shared++) {
            g_autoptr(GArray) indexes = list_given(view->map, job_on_node, shared);
            if (indexes && gf_numbers_contain(indexes, use->idx))
                g_ptr_array_add(shared ? parts : whole, (gpointer)job_on_node->job);
        }
    }
    GF_FOREACH (GfJob, job, whole) {
        GF_FOREACH (const GfJob, rival, whole)
            if (rival != job && !came_first(job, FALSE, rival))
                g_ptr_array_add(use->double_booked, job);
        GF_FOREACH (GfJob, rival, parts) {
            if (rival != job && !came_first(job, FALSE, rival))
                g_ptr_array_add(use->double_booked, job);
            if (rival != job && !came_first(rival, TRUE, job))
                g_ptr_array_add(use->double_booked, rival);
        }
    }
}

static gboolean jobs_have_cgroups(const GfConfig *config)
{
    return !gf_effective_cgroups_disabled(config) &&
           (gf_effective_proctrack_cgroup(config) == GF_YES ||
            gf_effective_constrains(config, "ConstrainDevices") == GF_YES ||
            gf_effective_constrains(config, "ConstrainCores") == GF_YES);
}

static gboolean user_owns(const GfGpuUse *use, gint64 uid)
{
    GF_FOREACH (const GfJob, job, use->owners)
        if (job->uid == uid)
            return TRUE;
    return FALSE;
}

static gboolean user_has_job(const GfNodeView *view, gint64 uid)
{
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(view->index, view->name))
        if (job_on_node->job->uid == uid)
            return TRUE;
    return FALSE;
}

static GfVerdict doubt(GfHolder *holder, const char *reason)
{
    holder->doubt = reason;
    return GF_VERDICT_UNKNOWN;
}

static GfVerdict judge_in_job(const GfNodeView *view, const GfGpuUse *use, GfHolder *holder)
{
    const GfCluster *cluster = view->snapshot->cluster;
    const GfProcess *process = holder->process;
    const GfJob *job = gf_cluster_job(view->index, process->job);
    gboolean is_open_to_all = gf_node_view_knows_map(view) && !use->managed;

    if (!cluster || !cluster->has_jobs ||
        (job ? job->state == GF_JOB_UNKNOWN : cluster->jobs_hidden))
        return is_open_to_all ? GF_VERDICT_TRESPASS : doubt(holder, view->owners_doubt);
    if (process->job == GF_UNKNOWN && !view->snapshot->machine->sees_all)
        return doubt(holder, "not root: a job's number could not be learnt from its slurmstepd");
    if (job && job->state == GF_JOB_COMPLETING)
        return process->blocked ? GF_VERDICT_LEFTOVER : GF_VERDICT_UNKNOWN;
    if (!job || !gf_job_is_active(job))
        return process->container ? GF_VERDICT_ESCAPED : GF_VERDICT_LEFTOVER;
    if (g_ptr_array_find(use->double_booked, job, NULL))
        return GF_VERDICT_DOUBLE_BOOKED;
    if (g_ptr_array_find(use->owners, job, NULL) ||
        g_ptr_array_find(use->sibling_owners, job, NULL))
        return GF_VERDICT_ENTITLED;

    gboolean has_gpu = FALSE;
    GF_FOREACH (const GfAllocation, allocation, job->allocations) {
        g_autoptr(GPtrArray) gres = gf_gres_items(allocation->gres);
        has_gpu |=
            !allocation->exact || gf_gres_count(gres, "gpu") + gf_gres_count_shared(gres) > 0;
    }
    if (view->owners_doubt && has_gpu && !is_open_to_all)
        return doubt(holder, view->owners_doubt);
    return GF_VERDICT_TRESPASS;
}

static GfVerdict judge_outside_jobs(const GfNodeView *view, const GfGpuUse *use, GfHolder *holder)
{
    const GfProcess *process = holder->process;
    gboolean may_be_from_job =
        process->place == GF_PLACE_OTHER || g_strcmp0(process->unit, "slurmd.service") == 0;

    /* A slurmd that was started by hand leaves its jobs in that login's cgroup. */
    if (!jobs_have_cgroups(view->snapshot->config)) {
        if (view->owners_doubt || user_owns(use, process->uid))
            return doubt(holder, "jobs have no cgroups here, so a process cannot be tied to one");
        if (user_has_job(view, process->uid))
            return GF_VERDICT_TRESPASS;
    }
    gboolean is_free = use->managed && use->owners->len == 0 && !view->owners_doubt;
    return may_be_from_job && is_free && process->uid != 0 ? GF_VERDICT_LEFTOVER
                                                           : GF_VERDICT_TRESPASS;
}

static GfVerdict judge(const GfNodeView *view, const GfGpuUse *use, GfHolder *holder)
{
    if (use->set_aside ||
        gf_expected_holder(view->snapshot->settings, holder->process, holder->hold))
        return GF_VERDICT_EXPECTED;
    if (!gf_node_view_is_node(view))
        return doubt(holder, view->map_doubt);
    const GfFenceStatus *fence = view->snapshot->machine->fence;
    if (fence && fence->own_gpus && holder->process->place != GF_PLACE_JOB &&
        holder->process->uid != 0 && user_owns(use, holder->process->uid))
        return GF_VERDICT_ENTITLED;
    if (holder->process->place == GF_PLACE_CONTAINER)
        return GF_VERDICT_ESCAPED;
    if (holder->process->place == GF_PLACE_JOB)
        return judge_in_job(view, use, holder);
    return judge_outside_jobs(view, use, holder);
}

static void add_holders(const GfNodeView *view, GfGpuUse *use)
{
    GF_FOREACH (const GfProcess, process, view->snapshot->machine->holders) {
        const GfHold *hold = gf_process_hold(process, use->gpu->device);
        if (!hold)
            continue;
        GfHolder *holder = g_new0(GfHolder, 1);
        holder->process = process;
        holder->hold = hold;
        holder->verdict = judge(view, use, holder);
        if (holder->verdict == GF_VERDICT_TRESPASS && hold->activity == GF_ACTIVITY_HOLDS)
            holder->verdict = GF_VERDICT_ONLY_HOLDS;
        g_ptr_array_add(use->holders, holder);
    }
}

static void use_free(gpointer data)
{
    GfGpuUse *use = data;
    g_ptr_array_unref(use->owners);
    g_ptr_array_unref(use->sibling_owners);
    g_ptr_array_unref(use->double_booked);
    g_ptr_array_unref(use->holders);
    g_free(use);
}

static GfGpuUse *use_new(const GfNodeView *view, const GfGpu *gpu)
{
    GfGpuUse *use = g_new0(GfGpuUse, 1);
    use->gpu = gpu;
    use->idx = gf_node_view_knows_map(view) ? gf_idx_map_find(view->map, gpu) : GF_UNKNOWN;
    for (guint idx = 0; idx < view->map->slots->len; idx++)
        use->managed |= slot_covers(view->map, idx, gpu);
    use->set_aside =
        !use->managed && gf_settings_sets_gpu_aside(view->snapshot->settings, view->name, gpu);
    use->owners = g_ptr_array_new();
    use->sibling_owners = g_ptr_array_new();
    use->double_booked = g_ptr_array_new();
    use->holders = g_ptr_array_new_with_free_func(g_free);
    return use;
}

static const char *find_map_doubt(const GfNodeView *view)
{
    const GfConfig *config = view->snapshot->config;
    if (!config->files[GF_ROLE_SLURM].source)
        return "no slurm.conf was found";
    if (!gf_node_view_is_node(view))
        return "this machine is not one of Slurm's nodes (if it is, set SLURMD_NODENAME)";
    if (!config->files[GF_ROLE_GRES].complete)
        return "gres.conf is missing or incomplete";
    if (view->snapshot->machine->hides_gpus)
        return "AMD's driver shows a card's partitions only to those who can open them";
    if (view->map->declared > 0 && view->map->listed == 0 &&
        gf_node_state_detects_gpus(view->state) &&
        !gf_effective_autodetect_pair(config, view->records))
        return "slurmd chose how to detect this dynamic node's GPUs; set AutoDetect in gres.conf";
    return NULL;
}

static const char *find_owners_doubt(const GfNodeView *view)
{
    const GfCluster *cluster = view->snapshot->cluster;
    if (view->map_doubt)
        return view->map_doubt;
    if (!cluster || !cluster->has_jobs)
        return view->snapshot->controller_failure ? view->snapshot->controller_failure
                                                  : "there are no job records";
    if (cluster->jobs_hidden)
        return "some jobs are hidden by PrivateData, or were left out as ambiguous";
    if (view->state && gf_gres_count_in(view->state->gres, "gpu") != view->map->declared)
        return "slurm.conf and the controller count this node's GPUs differently";
    return view->map->guess;
}

static GPtrArray *find_declared(const GfNodeView *view)
{
    if (gf_effective_manages(view->snapshot->config, "gpu") == GF_NO)
        return g_ptr_array_new();
    if (view->node)
        return g_ptr_array_ref(view->node->spec->gres);
    return gf_gres_items(view->state ? view->state->gres : NULL);
}

GfNodeView *gf_node_view_new(const GfSnapshot *snapshot, const GfClusterIndex *index)
{
    GfNodeView *view = g_new0(GfNodeView, 1);
    view->snapshot = snapshot;
    view->index = index;
    view->name = snapshot->machine->node;
    view->node = gf_config_node(snapshot->config, view->name);
    view->state = gf_cluster_node(index, view->name);
    view->declared = find_declared(view);
    view->records = gf_config_records_for(snapshot->config, view->name);
    view->map = gf_idx_map_new(snapshot->config, view->declared, view->records, snapshot->machine);
    view->map_doubt = find_map_doubt(view);
    view->owners_doubt = find_owners_doubt(view);

    view->gpus = g_ptr_array_new_with_free_func(use_free);
    GF_FOREACH (const GfGpu, gpu, snapshot->machine->gpus)
        g_ptr_array_add(view->gpus, use_new(view, gpu));
    if (!view->map_doubt)
        add_owners(view, view->name, view->map);
    if (!view->map_doubt && view->node)
        add_sibling_owners(view);
    GF_FOREACH (GfGpuUse, use, view->gpus) {
        if (use->owners->len > 1)
            add_double_booked(view, use);
        add_holders(view, use);
    }
    return view;
}

void gf_node_view_free(GfNodeView *view)
{
    if (!view)
        return;
    g_ptr_array_unref(view->gpus);
    gf_idx_map_free(view->map);
    g_ptr_array_unref(view->records);
    g_ptr_array_unref(view->declared);
    g_free(view);
}

char *gf_gpu_use_describe_owners(const GfGpuUse *use)
{
    g_autoptr(GPtrArray) jobs = gf_strings_new();
    GF_FOREACH (const GfJob, job, use->owners)
        g_ptr_array_add(jobs, gf_job_describe(job));
    return gf_strings_summarize(jobs, 4);
}
