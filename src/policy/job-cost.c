#include "policy/job-cost.h"

#include "base/moment.h"
#include "base/text.h"
#include "model/gres.h"
#include "policy/stranding.h"

/* Advice is this many times what was used. */
#define MARGIN 1.5
#define GIBIBYTE 1024
/* In seconds. */
#define SHORTEST_RUN 10
/* Of a job's run: it must have stranded a GPU for so long, and may go unmeasured for so long. */
#define LEAST_COST 0.01
#define MOST_UNMEASURED 0.1
/* Seconds in which gpufenced finds a new job. */
#define FIRST_SAMPLE 20

static gint64 find_excess(const GfNodeCensus *node, const GfCulprit *job)
{
    return node->cause == GF_CAUSE_WHOLE_NODE ? 1
           : node->cause == GF_CAUSE_CPUS     ? MAX(job->cpus - job->gpus * node->share.cpus, 0)
                                          : MAX(job->memory - job->gpus * node->share.memory, 0);
}

static gint64 add_excess(const GfNodeCensus *node, const GArray *jobs)
{
    gint64 sum = 0;
    for (guint i = 0; i < jobs->len; i++)
        sum += find_excess(node, &g_array_index(jobs, GfCulprit, i));
    return sum;
}

void gf_job_cost_charge(GfJobCost *cost, const GfNodeCensus *node, const GfCulprit *culprit)
{
    const GfNodeState *state = node->state;
    gint64 stranded = node->gpus.by_state[GF_GPU_STRANDED];
    cost->nodes = culprit->job->allocations->len;
    cost->gpus = culprit->gpus;
    cost->cpus = culprit->cpus;
    cost->memory = node->free_memory == GF_UNKNOWN ? GF_UNKNOWN : culprit->memory;
    cost->share_cpus = node->share.cpus;
    cost->share_memory = node->share.memory;
    cost->cpus_per_core =
        state->cpus > state->sockets * state->cores_per_socket ? state->threads_per_core : 1;
    cost->jobs_per_core = MAX(cost->jobs_per_core, node->jobs_per_core);

    /* As the history divides it. */
    gint64 excess = add_excess(node, node->culprits) + add_excess(node, node->excused);
    cost->rate = excess > 0 ? 1000 * stranded * find_excess(node, culprit) / excess : 0;
    if (node->cause == GF_CAUSE_WHOLE_NODE) {
        cost->by_whole_node = TRUE;
        return;
    }
    GfFree free = {node->gpus.by_state[GF_GPU_USABLE] + stranded, node->free_cpus,
                   node->free_memory};
    GfStranding stranding = gf_stranding(free, node->share);
    cost->by_cpus |= stranding.by_cpus && cost->cpus > cost->gpus * cost->share_cpus;
    cost->by_memory |= stranding.by_memory && cost->memory > cost->gpus * cost->share_memory;
}

/* On average. Below 0 if it is not known. */
static double find_used_cpus(const GfJobCost *cost, const GfJobEnd *end)
{
    if (cost->was_suspended)
        return GF_UNKNOWN;
    if (end->sample.cpu_ms != GF_UNKNOWN)
        return end->time - end->cpu_since < SHORTEST_RUN
                   ? GF_UNKNOWN
                   : (double)end->sample.cpu_ms / 1000 / (double)(end->time - end->cpu_since);
    double allowed = MAX(FIRST_SAMPLE, MOST_UNMEASURED * (double)(end->time - cost->started));
    if (end->sample.busy_seconds == GF_UNKNOWN || end->time <= cost->first_sampled ||
        (double)(cost->first_sampled - cost->started) > allowed)
        return GF_UNKNOWN;
    return (guint32)(end->sample.busy_seconds - cost->first_busy_seconds) /
           (double)(end->time - cost->first_sampled);
}

/* A core is in use with one of its threads, and a job that shares it may get only its part. */
static gint64 advise_cpus(const GfJobCost *cost, double used)
{
    gint64 threads = MAX(cost->cpus_per_core, 1);
    double wanted = used * (double)MAX(cost->jobs_per_core, 1);
    if (used < 0 || 2 * wanted * (double)threads >= (double)cost->cpus)
        return cost->cpus;
    gint64 cpus = (gint64)(wanted * MAX(MARGIN, (double)threads)) + 1;
    return MIN(MAX(cpus, cost->gpus * cost->share_cpus), cost->cpus);
}

static gint64 advise_memory(const GfJobCost *cost, gint64 used)
{
    if (used == GF_UNKNOWN || 2 * used >= cost->memory)
        return cost->memory;
    gint64 memory = gf_divide_up((gint64)(MARGIN * (double)cost->memory_bound) + 1, GIBIBYTE);
    return MIN(MAX(memory * GIBIBYTE, cost->gpus * cost->share_memory), cost->memory);
}

static void append_held(GString *line, const GfJobCost *cost, gint64 seconds)
{
    g_autofree char *memory = gf_memory_format(cost->memory), *span = gf_seconds_describe(seconds);
    g_string_append_printf(line, "held %" PRId64 " CPU%s", cost->cpus, gf_plural(cost->cpus));
    if (cost->memory > 0)
        g_string_append_printf(line, " and %s", memory);
    if (cost->gpus > 0)
        g_string_append_printf(line, " for %" PRId64 " GPU%s", cost->gpus, gf_plural(cost->gpus));
    g_string_append_printf(line, " on %s", cost->node);
    if (cost->nodes > 1)
        g_string_append_printf(line, " (the first of its %" PRId64 " nodes)", cost->nodes);
    g_string_append_printf(line, ", and in %s used ", span);
}

static void append_used(GString *line, double cpus, gboolean is_bound, gint64 memory)
{
    if (cpus >= 0)
        g_string_append_printf(line, "%s%.1f CPUs%s", is_bound ? "at most " : "", cpus,
                               memory == GF_UNKNOWN ? "" : " and ");
    if (memory >= GIBIBYTE)
        g_string_append_printf(line, "%.1fG", (double)memory / GIBIBYTE);
    else if (memory != GF_UNKNOWN)
        g_string_append_printf(line, "%" PRId64 "M", MAX(memory, 1));
}

static void append_cost(GString *line, gint64 gpu_seconds)
{
    if (gpu_seconds < 60)
        g_string_append_printf(line, "%" PRId64 " GPU-second%s", gpu_seconds,
                               gf_plural(gpu_seconds));
    else if (gpu_seconds < GF_HOUR)
        g_string_append_printf(line, "%.1f GPU-minutes", (double)gpu_seconds / 60);
    else
        g_string_append_printf(line, "%.1f GPU-hours", (double)gpu_seconds / GF_HOUR);
}

/* Memory is named even if it stays the same, as it would shrink with the CPUs by --mem-per-cpu. */
static void append_advice(GString *line, const GfJobCost *cost, gint64 cpus, gint64 memory)
{
    g_autofree char *amount = gf_memory_format(memory);
    g_string_append_printf(line, "ask for %" PRId64 " CPU%s", cpus, gf_plural(cpus));
    if (memory > 0)
        g_string_append_printf(line, " and --mem=%s", amount);
    if (cost->nodes > 1)
        g_string_append(line, " on each node");
    if (cost->by_whole_node)
        g_string_append(line, ", without --exclusive");
}

char *gf_job_cost_sum_up(const GfJobCost *cost, const GfJobEnd *end)
{
    gint64 seconds = end->time - cost->started;
    if (seconds < SHORTEST_RUN || (double)cost->gpu_seconds < LEAST_COST * (double)seconds)
        return NULL;
    double used_cpus = find_used_cpus(cost, end);
    gint64 used_memory = end->sample.peak == GF_UNKNOWN ? GF_UNKNOWN : cost->used_memory;
    const char *doubt = cost->nodes > 1   ? ", unless its other nodes need more"
                        : end->has_failed ? ", unless a whole run needs more"
                                          : "";
    gint64 cpus = advise_cpus(cost, used_cpus);
    /* Too few CPUs slow a job, but too little memory kills it. */
    gint64 memory = *doubt && !cost->by_memory && !cost->by_whole_node
                        ? cost->memory
                        : advise_memory(cost, used_memory);
    if (!((cost->by_cpus || cost->by_whole_node) && cpus < cost->cpus) &&
        !(cost->by_memory && memory < cost->memory))
        return NULL;

    GString *line = g_string_new(NULL);
    g_string_printf(line, "job %" PRId64 " ", cost->job);
    append_held(line, cost, seconds);
    append_used(line, used_cpus, end->sample.cpu_ms == GF_UNKNOWN, used_memory);
    g_string_append(line, ". That stranded ");
    append_cost(line, cost->gpu_seconds);
    g_string_append(line, ". For a run like this, ");
    append_advice(line, cost, cpus, memory);
    g_string_append_printf(line, "%s.", doubt);
    return g_string_free(line, FALSE);
}
