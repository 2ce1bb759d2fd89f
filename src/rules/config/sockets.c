/* Idle GPUs whose own socket is full, though the node has cores free on another. */
#include "rules/check.h"

#include "base/numbers.h"
#include "model/gres.h"

/* The cores and GPUs that a node's jobs hold. */
typedef struct {
    GArray *cores, *gpus;
} Busy;

static gboolean add_cores(GArray *cores, const GfAllocation *allocation, gint64 threads)
{
    g_autoptr(GArray) ids =
        gf_numbers_parse(allocation->core_ids ? allocation->core_ids : allocation->cpu_ids);
    for (guint i = 0; ids && i < ids->len; i++)
        gf_numbers_add(cores, gf_numbers_at(ids, i) / (allocation->core_ids ? 1 : MAX(threads, 1)));
    return ids != NULL;
}

static gboolean find_busy(const GfNodeState *state, const GPtrArray *jobs_on_node, const Busy *busy)
{
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        g_autoptr(GArray) whole = gf_gres_gpu_indexes(job_on_node->gres, FALSE);
        g_autoptr(GArray) shared = gf_gres_gpu_indexes(job_on_node->gres, TRUE);
        if (!whole || !shared ||
            !add_cores(busy->cores, job_on_node->allocation, state->threads_per_core))
            return FALSE;
        g_array_append_vals(busy->gpus, whole->data, whole->len);
        g_array_append_vals(busy->gpus, shared->data, shared->len);
    }
    gf_numbers_sort(busy->cores);
    gf_numbers_sort(busy->gpus);
    return TRUE;
}

/* The one socket that a slot is tied to, by gres.conf or else by the hardware; or GF_UNKNOWN. */
static gint64 find_slot_socket(const GfSlot *slot, gint64 per_socket)
{
    g_autoptr(GArray) cores =
        gf_numbers_parse(slot->record ? gf_pair_value(slot->record->cores) : NULL);
    if (!cores || cores->len == 0)
        return slot->gpu ? slot->gpu->socket : GF_UNKNOWN;
    gint64 socket = gf_numbers_at(cores, 0) / per_socket;
    return gf_numbers_at(cores, cores->len - 1) / per_socket == socket ? socket : GF_UNKNOWN;
}

/* The socket of each IDX. The controller's "(S:1)" serves where the files do not. */
static GArray *find_sockets(const GfCheck *check, const GfNodeState *state)
{
    const GfNode *node = gf_config_node(check->config, state->name);
    gboolean is_local = check->view && !check->view->map_doubt && !check->view->map->guess &&
                        g_str_equal(check->view->name, state->name);
    g_autoptr(GfIdxMap) remote = node && !is_local ? gf_idx_map_new(check->config, node->spec->gres,
                                                                    node->group->records, NULL)
                                                   : NULL;
    const GfIdxMap *map = is_local ? check->view->map : remote;

    GArray *sockets = gf_numbers_new();
    if (map && (is_local || !map->autodetect))
        GF_FOREACH (const GfSlot, slot, map->slots)
            gf_numbers_add(sockets, find_slot_socket(slot, state->cores_per_socket));
    if (sockets->len > 0)
        return sockets;

    g_autoptr(GPtrArray) items = gf_gres_items(state->gres);
    GF_FOREACH (const GfGres, item, items)
        for (gint64 i = 0;
             g_str_equal(item->name, "gpu") && i < item->count && sockets->len < GF_NUMBERS_LIMIT;
             i++)
            gf_numbers_add(sockets, item->sockets && item->sockets->len == 1
                                        ? gf_numbers_at(item->sockets, 0)
                                        : GF_UNKNOWN);
    return sockets;
}

static gboolean is_full(const GArray *cores, gint64 socket, gint64 per_socket)
{
    gint64 used = 0;
    for (guint i = 0; i < cores->len; i++)
        used += gf_numbers_at(cores, i) / per_socket == socket;
    return used == per_socket;
}

static void report(GfCheck *check, const GfNodeState *state, guint idx, gint64 socket)
{
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_WARNING, state->name,
                           "an idle GPU on " GF_NODES " has no free core on its own socket");
    gf_finding_fact(finding, "idle",
                    "IDX:%u of %s, on socket %" PRId64 "; the node's %" PRId64
                    " free CPUs are elsewhere",
                    idx, state->name, socket, state->cpus - state->cpus_allocated);
    GF_FOREACH (const GfJobOnNode, job_on_node,
                gf_cluster_jobs_on_node(check->index, state->name)) {
        g_autoptr(GArray) cores = gf_numbers_new();
        add_cores(cores, job_on_node->allocation, state->threads_per_core);
        for (guint i = 0; i < cores->len; i++) {
            if (gf_numbers_at(cores, i) / state->cores_per_socket != socket)
                continue;
            g_autofree char *job = gf_job_describe(job_on_node->job);
            gf_finding_fact(finding, "taken by", "%s", job);
            gf_numbers_add(finding->jobs, job_on_node->job->id);
            break;
        }
    }
    gf_finding_step(
        finding,
        "submit with --gres-flags=disable-binding to use the far cores, at some cost in speed");
    gf_finding_step(finding, "from Slurm 24.05, RestrictedCoresPerGPU keeps cores beside each GPU");
}

static void check_node(GfCheck *check, const GfNodeState *state)
{
    g_autoptr(GArray) cores = gf_numbers_new();
    g_autoptr(GArray) gpus = gf_numbers_new();
    g_autoptr(GArray) sockets = find_sockets(check, state);
    if (!find_busy(state, gf_cluster_jobs_on_node(check->index, state->name),
                   &(Busy){cores, gpus})) {
        gf_check_skip(check, "the job records do not say which cores each job has; saved `scontrol "
                             "-d show job` does");
        return;
    }
    for (guint idx = 0; idx < sockets->len; idx++) {
        gint64 socket = gf_numbers_at(sockets, idx);
        if (gf_numbers_contain(gpus, idx))
            continue;
        if (socket == GF_UNKNOWN)
            gf_check_skip(check,
                          "some GPUs' sockets are unknown, as gres.conf gives them no Cores");
        else if (is_full(cores, socket, state->cores_per_socket))
            report(check, state, idx, socket);
    }
}

void gf_rule_gpu_socket_starved(GfCheck *check)
{
    if (!check->cluster->has_nodes || !check->cluster->has_jobs || check->cluster->jobs_hidden) {
        gf_check_skip(check, "it takes the records of all nodes and jobs");
        return;
    }
    /* A node with no free core at all is gpu-stranded's. */
    GF_FOREACH (const GfNodeState, state, check->cluster->nodes)
        if (state->available && state->sockets > 1 && state->cores_per_socket > 0 &&
            state->cpus_allocated >= state->cores_per_socket &&
            state->cpus_allocated < state->cpus && gf_gres_count_in(state->gres, "gpu") > 0)
            check_node(check, state);
}
