#include "policy/demand.h"

#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

/* slurmctld refuses longer ones itself, but only after the plugins have seen them. */
#define MAX_LIST_LENGTH 1024

static GPtrArray *parse_list(const char *list, GError **error)
{
    if (list && strnlen(list, MAX_LIST_LENGTH + 1) > MAX_LIST_LENGTH) {
        gf_fail(error, "a list of resources is longer than %d bytes", MAX_LIST_LENGTH);
        return NULL;
    }
    /* In a request, a type such as 2080ti may come last, without its count. */
    g_autoptr(GPtrArray) items = gf_text_words(list, ",");
    GF_FOREACH (const char, item, items) {
        const char *last = strrchr(item, ':');
        if (last && g_ascii_isdigit(last[1]) && !strchr(last, '=') &&
            gf_gres_parse_count(last + 1) == GF_UNKNOWN)
            gf_replace((char **)&items->pdata[item_index], g_strconcat(item, ":1", NULL));
    }
    g_autofree char *counted = gf_strings_join(items, ",");
    return gf_gres_parse(counted, error);
}

static gboolean is_repeated_later(const GPtrArray *items, guint position)
{
    const GfGres *item = items->pdata[position];
    for (guint i = position + 1; i < items->len; i++) {
        const GfGres *later = items->pdata[i];
        if (g_str_equal(later->name, item->name) && g_strcmp0(later->type, item->type) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Types add up, and a count without a type includes them. Of two equal items, the last holds. */
static gint64 count_asked(const GPtrArray *items, const char *name)
{
    gint64 typed = 0, untyped = 0;
    GF_FOREACH (const GfGres, item, items)
        if (g_str_equal(item->name, name) && !is_repeated_later(items, item_index))
            *(item->type ? &typed : &untyped) += item->count;
    return MAX(typed, untyped);
}

/* Reads one of the four lists of what is asked for. */
static gboolean read_level(GfDemand *demand, const char *list, gint64 *gpus, GError **error)
{
    g_autoptr(GPtrArray) items = parse_list(list, error);
    if (!items)
        return FALSE;
    *gpus = MIN(count_asked(items, "gpu"), GF_DEMAND_LIMIT);
    demand->shards = MAX(demand->shards, MIN(count_asked(items, "shard"), GF_DEMAND_LIMIT));
    demand->mps = MAX(demand->mps, MIN(count_asked(items, "mps"), GF_DEMAND_LIMIT));
    for (guint i = 0; i < items->len;) {
        const GfGres *item = items->pdata[i];
        /* From 23.11, --cpus-per-task is also in the list for each task. */
        gboolean is_cpu = g_str_equal(item->name, "cpu");
        if (is_cpu && demand->job.cpus_per_task == 0)
            demand->job.cpus_per_task = MIN(item->count, GF_DEMAND_LIMIT);
        if (is_cpu || item->count == 0 || gf_gres_is_spare(item->name) ||
            is_repeated_later(items, i))
            g_ptr_array_remove_index(items, i);
        else
            i++;
    }
    g_ptr_array_extend_and_steal(demand->gres, g_steal_pointer(&items));
    return TRUE;
}

static gboolean read_per_gpu(const char *list, gint64 limit, gint64 *amount, GError **error)
{
    g_autoptr(GPtrArray) items = parse_list(list, error);
    if (items)
        GF_FOREACH (const GfGres, item, items)
            if (g_str_equal(item->name, "gpu"))
                *amount = CLAMP(item->count, *amount, limit);
    return items != NULL;
}

static void limit_counts(GfJobRequest *job)
{
    gint64 *counts[] = {&job->min_nodes,
                        &job->max_nodes,
                        &job->tasks,
                        &job->tasks_per_node,
                        &job->tasks_per_socket,
                        &job->tasks_per_core,
                        &job->tasks_per_gpu,
                        &job->cpus_per_node,
                        &job->cpus_per_task,
                        &job->cpus,
                        &job->sockets_per_node,
                        &job->cores_per_socket,
                        &job->threads_per_core};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = CLAMP(*counts[i], 0, GF_DEMAND_LIMIT);
    job->memory_per_node = CLAMP(job->memory_per_node, 0, G_MAXUINT32);
    job->memory_per_cpu = CLAMP(job->memory_per_cpu, 0, G_MAXUINT32);
}

/* As gres_job_state_validate() does. Counts that contradict each other are Slurm's to refuse. */
static void derive_tasks(GfDemand *demand)
{
    GfJobRequest *job = &demand->job;
    if (job->tasks_per_gpu && !gf_demand_has_gpu(demand))
        demand->gpus_per_job =
            job->tasks ? gf_divide_up(job->tasks, job->tasks_per_gpu) : job->min_nodes;
    if (job->tasks_per_gpu && demand->gpus_per_job)
        job->tasks = MIN(demand->gpus_per_job * job->tasks_per_gpu, GF_DEMAND_LIMIT);
    else if (job->tasks_per_gpu)
        job->tasks_per_node = MIN(demand->gpus_per_node * job->tasks_per_gpu, GF_DEMAND_LIMIT);
    if (!demand->gpus_per_task)
        return;
    if (demand->gpus_per_job)
        job->tasks = gf_divide_up(demand->gpus_per_job, demand->gpus_per_task);
    if (demand->gpus_per_node)
        job->tasks_per_node = gf_divide_up(demand->gpus_per_node, demand->gpus_per_task);
}

static void derive_nodes(GfDemand *demand)
{
    GfJobRequest *job = &demand->job;
    GfHostlistSize required;
    if (job->required_nodes && gf_hostlist_measure(job->required_nodes, &required, NULL) &&
        !job->max_nodes)
        job->min_nodes = MAX(job->min_nodes, (gint64)required.names);
    if (demand->gpus_per_job && demand->gpus_per_node)
        job->min_nodes = job->max_nodes = gf_divide_up(demand->gpus_per_job, demand->gpus_per_node);
    if (job->tasks && job->tasks_per_node)
        job->min_nodes = MAX(job->min_nodes, gf_divide_up(job->tasks, job->tasks_per_node));
    job->min_nodes = MAX(job->min_nodes, 1);

    /* Each node has a task, and a GPU too if the number of nodes is bounded. */
    gint64 most = job->tasks ? job->tasks : MAX(job->max_nodes, demand->gpus_per_job);
    if (job->max_nodes)
        most = MIN(most, job->max_nodes);
    if (job->max_nodes && demand->gpus_per_job)
        most = MIN(most, demand->gpus_per_job);
    job->max_nodes = MAX(most, job->min_nodes);
}

gboolean gf_demand_init(GfDemand *demand, const GfJobRequest *request, GError **error)
{
    *demand = (GfDemand){.job = *request, .gres = gf_gres_parse(NULL, NULL)};
    limit_counts(&demand->job);
    demand->has_range = request->max_nodes > request->min_nodes;
    if (!read_level(demand, request->per_job, &demand->gpus_per_job, error) ||
        !read_level(demand, request->per_node, &demand->gpus_per_node, error) ||
        !read_level(demand, request->per_socket, &demand->gpus_per_socket, error) ||
        !read_level(demand, request->per_task, &demand->gpus_per_task, error) ||
        !read_per_gpu(request->cpus_per_tres, GF_DEMAND_LIMIT, &demand->cpus_per_gpu, error) ||
        !read_per_gpu(request->memory_per_tres, G_MAXUINT32, &demand->memory_per_gpu, error))
        return FALSE;

    if (demand->gpus_per_node)
        demand->gpus_per_socket = 0;
    else
        demand->gpus_per_node =
            MIN(demand->gpus_per_socket * MAX(demand->job.sockets_per_node, 1), GF_DEMAND_LIMIT);
    derive_tasks(demand);
    derive_nodes(demand);
    return TRUE;
}

static GfJobDefaults settle_memory(GfDemand *demand, const GfJobDefaults *first)
{
    GfJobRequest *job = &demand->job;
    if (job->all_memory || job->memory_per_node || job->memory_per_cpu || demand->memory_per_gpu)
        return (GfJobDefaults){0};
    if (first->memory_per_gpu && gf_demand_has_gpu(demand) && !demand->shards && !demand->mps)
        demand->memory_per_gpu = first->memory_per_gpu;
    else if (first->memory_per_cpu)
        job->memory_per_cpu = first->memory_per_cpu;
    else
        job->memory_per_node = first->memory_per_node;
    return (GfJobDefaults){.memory_per_gpu = demand->memory_per_gpu,
                           .memory_per_cpu = job->memory_per_cpu,
                           .memory_per_node = job->memory_per_node};
}

GfJobDefaults gf_demand_settle_defaults(GfDemand *demand, const GPtrArray *queues)
{
    const GfJobDefaults *first = &((const GfQueue *)queues->pdata[0])->partition->defaults;
    gboolean differ = FALSE, reserves = FALSE;
    gint64 cpus_per_gpu = 0, cap = 0;
    GF_FOREACH (const GfQueue, queue, queues) {
        const GfJobDefaults *other = &queue->partition->defaults;
        differ |= other->memory_per_gpu != first->memory_per_gpu ||
                  other->memory_per_cpu != first->memory_per_cpu ||
                  other->memory_per_node != first->memory_per_node;
        reserves |= gf_queue_reserves(queue) &&
                    !gf_submit_rules_exempt(queue->rules, &demand->job.submitter);
        cpus_per_gpu = MAX(cpus_per_gpu, other->cpus_per_gpu);
        if (other->max_memory_per_cpu && (!cap || other->max_memory_per_cpu < cap))
            cap = other->max_memory_per_cpu;
    }
    if (!reserves || demand->job.exclusive)
        return (GfJobDefaults){0};
    demand->listed_cpus_per_gpu = cpus_per_gpu;
    demand->listed_max_memory_per_cpu = cap;
    return differ ? settle_memory(demand, first) : (GfJobDefaults){0};
}

void gf_demand_clear(GfDemand *demand)
{
    g_clear_pointer(&demand->gres, g_ptr_array_unref);
}

gboolean gf_demand_has_gpu(const GfDemand *demand)
{
    return demand->gpus_per_job || demand->gpus_per_node || demand->gpus_per_task ||
           demand->shards || demand->mps;
}
