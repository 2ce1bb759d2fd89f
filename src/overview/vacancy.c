#include "overview/vacancy.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "overview/overview.h"

/* The backfill scheduler may not yet have seen a job that became eligible so lately. */
#define UNSEEN_SECONDS 300

gboolean gf_gres_is_of_gpus(const GfGres *item)
{
    return g_str_equal(item->name, "gpu") || gf_gres_is_shared(item->name);
}

static gboolean is_of_type(const char *own, const char *wanted)
{
    return !wanted || (own && g_ascii_strcasecmp(own, wanted) == 0);
}

static gint64 count_parts(const GfVacancy *vacancy, const char *name, const char *type,
                          gboolean only_free)
{
    gint64 most = 0;
    if (!vacancy->gpus || gf_gres_count(vacancy->gres, name) == 0)
        return 0;
    GF_FOREACH (const GfCell, cell, vacancy->gpus->cells)
        if (is_of_type(cell->model, type) && !(only_free && cell->is_whole))
            most = MAX(most, cell->parts - (only_free ? cell->parts_used : 0));
    return most;
}

gint64 gf_vacancy_total(const GfVacancy *vacancy, const char *name, const char *type)
{
    return gf_gres_is_shared(name) ? count_parts(vacancy, name, type, FALSE)
                                   : gf_gres_count_type(vacancy->gres, name, type);
}

gint64 gf_vacancy_free(const GfVacancy *vacancy, const char *name, const char *type)
{
    if (gf_gres_is_shared(name))
        return count_parts(vacancy, name, type, TRUE);
    if (!g_str_equal(name, "gpu") || !vacancy->gpus)
        return MAX(gf_vacancy_total(vacancy, name, type) -
                       gf_gres_count_type(vacancy->used, name, type),
                   0);
    gint64 count = 0;
    GF_FOREACH (const GfCell, cell, vacancy->gpus->cells)
        count += is_of_type(cell->model, type) && !cell->is_whole && cell->parts_used == 0;
    return count;
}

gboolean gf_vacancy_is_in(const GfVacancy *vacancy, const GfQueue *queue)
{
    return gf_strings_contain(vacancy->state->partitions, queue->partition->name);
}

gboolean gf_vacancy_is_closed_in(const GfVacancy *vacancy, const GfQueue *queue)
{
    return vacancy->is_closed ||
           (queue->partition->forced_jobs > 0 ? vacancy->cpus.has_unshared_job
                                              : vacancy->cpus.has_sharing_job);
}

/* Adds each GRES of a list other than GPUs, `times` over. */
static void add_others(GString *needs, const char *list, gint64 times, gint64 nodes)
{
    g_autoptr(GPtrArray) items = gf_gres_items(list);
    GF_FOREACH (const GfGres, item, items)
        if (!gf_text_list_has("gpu,cpu", item->name) && item->count > 0)
            g_string_append_printf(needs, ",%s:%s:%" PRId64, item->name,
                                   item->type ? item->type : "",
                                   gf_divide_up(MIN(item->count, G_MAXUINT32) * times, nodes));
}

GPtrArray *gf_vacancies_needs(const GfVacancies *vacancies, GfFootprint footprint)
{
    const GfDemand *demand = &vacancies->demand;
    g_autoptr(GPtrArray) types = gf_strings_new();
    GF_FOREACH (const GfGres, item, demand->gres)
        if (g_str_equal(item->name, "gpu") && item->type)
            gf_strings_add_once(types, item->type);

    g_autoptr(GString) needs = g_string_new(NULL);
    if (footprint.gpus > 0 && types->len <= 1)
        g_string_printf(needs, "gpu:%s:%" PRId64, types->len ? (char *)types->pdata[0] : "",
                        footprint.gpus);
    for (guint i = 0; types->len > 1 && i < types->len; i++)
        g_string_append_printf(needs, ",gpu:%s:%" PRId64, (char *)types->pdata[i],
                               gf_gres_count_type(demand->gres, "gpu", types->pdata[i]));
    add_others(needs, demand->job.per_node, 1, 1);
    add_others(needs, demand->job.per_task, footprint.tasks, 1);
    add_others(needs, demand->job.per_job, 1, demand->job.min_nodes);
    return gf_gres_items(needs->str);
}

static void vacancy_free(gpointer data)
{
    GfVacancy *vacancy = data;
    g_clear_pointer(&vacancy->gpus, gf_overview_node_free);
    g_ptr_array_unref(vacancy->gres);
    g_ptr_array_unref(vacancy->used);
    g_free(vacancy);
}

/* From the controller's record, which also has dynamic nodes and what scontrol has changed. */
static GfNodeType find_shape(const GfVacancy *vacancy, const GfConfig *config)
{
    const GfNodeState *state = vacancy->state;
    gint64 sockets = MAX(state->sockets, 1);
    gboolean counts_threads = state->cpus > sockets * state->cores_per_socket;
    return (GfNodeType){
        .size = {state->cpus,
                 gf_census_counts_memory(config, state->memory) ? state->memory : GF_UNKNOWN},
        .sockets = sockets,
        .threads_per_core = counts_threads ? MAX(state->threads_per_core, 1) : 1,
        .gres = vacancy->gres,
        .gpus = gf_gres_count(vacancy->gres, "gpu"),
    };
}

/* `sbatch --test-only` does not look at this, though the scheduler does. */
static gboolean is_closed_to(const GfQueuedJob *job, const GfVacancy *vacancy)
{
    const GfNodeState *state = vacancy->state;
    gint64 own_cpus = 0;
    GF_FOREACH (const GfJobOnNode, job_on_node, vacancy->jobs_on_node)
        own_cpus += job_on_node->job->uid == job->uid ? job_on_node->allocation->cpus : 0;
    if (state->mcs_label && g_strcmp0(state->mcs_label, job->mcs_label) != 0)
        return TRUE;
    return state->owner != GF_UNKNOWN ? state->owner != job->uid
                                      : job->excludes_users && own_cpus < state->cpus_allocated;
}

static GfVacancy *vacancy_new(const GfVacancies *vacancies, const GfNodeState *state,
                              GHashTable *cache)
{
    const GfSnapshot *snapshot = vacancies->snapshot;
    GfVacancy *vacancy = g_new0(GfVacancy, 1);
    vacancy->state = state;
    vacancy->jobs_on_node = gf_cluster_jobs_on_node(vacancies->index, state->name);
    vacancy->gres = gf_gres_items(state->gres);
    vacancy->used = gf_gres_items(state->gres_used);
    vacancy->shape = find_shape(vacancy, snapshot->config);
    vacancy->is_closed = is_closed_to(vacancies->queue->job, vacancy);
    vacancy->free_until = G_MAXINT64;
    vacancy->cpus = gf_census_free_cpus(snapshot->config, state, vacancy->jobs_on_node);
    vacancy->free = (GfAmount){vacancy->cpus.all, G_MAXINT32};
    if (vacancy->shape.size.memory != GF_UNKNOWN)
        vacancy->free.memory = MAX(state->memory - state->memory_allocated, 0);
    if (vacancy->shape.gpus > 0 && vacancy->shape.gpus <= GF_OVERVIEW_MAX_GPUS)
        vacancy->gpus = gf_overview_node(gf_census_of_node(snapshot, vacancies->index, state),
                                         vacancy->jobs_on_node, snapshot->config, cache);
    return vacancy;
}

/* Returns whether slurm.conf has them all. One that was made with scontrol gets no defaults. */
static gboolean find_queues(GfVacancies *vacancies)
{
    g_autoptr(GPtrArray) names = gf_text_words(vacancies->queue->job->partitions, ",");
    GF_FOREACH (const char, name, names) {
        GfQueue *queue = g_hash_table_lookup(vacancies->site->queue_by_name, name);
        if (!queue) {
            GfPartition *partition = g_new0(GfPartition, 1);
            partition->name = g_strdup(name);
            queue = g_new0(GfQueue, 1);
            queue->partition = partition;
            g_ptr_array_add(vacancies->blocks, (gpointer)partition->name);
            g_ptr_array_add(vacancies->blocks, partition);
            g_ptr_array_add(vacancies->blocks, queue);
        }
        g_ptr_array_add(vacancies->queues, queue);
    }
    return vacancies->blocks->len == 0;
}

static GHashTable *to_set(const char *list)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) names = gf_hostlist_names(list);
    GF_FOREACH (const char, name, names)
        g_hash_table_add(set, g_strdup(name));
    return set;
}

static const char *find_reserved_nodes(const GfQueueState *queue)
{
    GF_FOREACH (const GfReservation, reservation, queue->reservations)
        if (gf_text_list_has(queue->job->reservation, reservation->name))
            return reservation->nodes;
    return NULL;
}

static void add_nodes(GfVacancies *vacancies, GHashTable *by_name)
{
    const GfQueuedJob *job = vacancies->queue->job;
    g_autoptr(GHashTable) required = to_set(job->required_nodes);
    g_autoptr(GHashTable) excluded = to_set(job->excluded_nodes);
    g_autoptr(GHashTable) reserved = to_set(find_reserved_nodes(vacancies->queue));
    g_autoptr(GHashTable) cache = gf_overview_cache_new();
    vacancies->required = g_hash_table_size(required);
    GF_FOREACH (const GfNodeState, state, vacancies->snapshot->cluster->nodes) {
        gboolean is_in_partition = FALSE;
        GF_FOREACH (const GfQueue, queue, vacancies->queues)
            is_in_partition |= gf_strings_contain(state->partitions, queue->partition->name);
        if (!is_in_partition || g_hash_table_contains(excluded, state->name) ||
            (g_hash_table_size(reserved) > 0 && !g_hash_table_contains(reserved, state->name)) ||
            !gf_constraint_admits(job->constraint, state->features))
            continue;
        GfVacancy *vacancy = vacancy_new(vacancies, state, cache);
        vacancy->is_required = g_hash_table_contains(required, state->name);
        g_ptr_array_add(vacancies->vacancies, vacancy);
        g_hash_table_insert(by_name, state->name, vacancy);
    }
}

static void end_by(GfVacancy *vacancy, gint64 time)
{
    if (time != GF_UNKNOWN)
        vacancy->free_until = MIN(vacancy->free_until, time);
}

static void add_reservations(const GfVacancies *vacancies, GHashTable *by_name)
{
    const GfQueueState *queue = vacancies->queue;
    GF_FOREACH (const GfReservation, reservation, queue->reservations) {
        gboolean is_own = gf_text_list_has(queue->job->reservation, reservation->name);
        g_autoptr(GPtrArray) names =
            gf_hostlist_names(reservation->end > vacancies->now ? reservation->nodes : NULL);
        GF_FOREACH (const char, name, names) {
            GfVacancy *vacancy = g_hash_table_lookup(by_name, name);
            if (!vacancy)
                continue;
            end_by(vacancy, is_own ? reservation->end : reservation->start);
            if (!is_own &&
                (!vacancy->reservation || reservation->start < vacancy->reservation->start))
                vacancy->reservation = reservation;
        }
    }
}

static gint64 find_first_end(const GPtrArray *jobs_on_node)
{
    gint64 end = G_MAXINT64;
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        if (job_on_node->job->ends != GF_UNKNOWN)
            end = MIN(end, job_on_node->job->ends);
    return end;
}

static gint64 find_first_end_anywhere(const GfCluster *cluster)
{
    gint64 end = G_MAXINT64;
    GF_FOREACH (const GfJob, job, cluster->jobs)
        if (job->ends != GF_UNKNOWN)
            end = MIN(end, job->ends);
    return end;
}

/* How other pending jobs bear on a partition's nodes. Each of these implies those before it. */
typedef enum {
    UNCONTESTED,
    PLANNED,
    UNSEEN,
    UNSEEN_ON_SEVERAL
} Contest;

static void add_competitor(const GfVacancies *vacancies, const GfCompetitor *other,
                           GHashTable *by_name, GHashTable *contests)
{
    g_autoptr(GPtrArray) names = gf_hostlist_names(other->planned_nodes);
    GF_FOREACH (const char, name, names) {
        GfVacancy *vacancy = g_hash_table_lookup(by_name, name);
        if (vacancy && (!vacancy->promised_to || other->start < vacancy->promised_to->start)) {
            vacancy->promised_to = other;
            end_by(vacancy, other->start);
        }
    }
    Contest contest = PLANNED;
    if (!other->planned_nodes && other->eligible > vacancies->now - UNSEEN_SECONDS)
        contest = other->node_count > 1 ? UNSEEN_ON_SEVERAL : UNSEEN;
    g_autoptr(GPtrArray) partitions = gf_text_words(other->partitions, ",");
    GF_FOREACH (const char, name, partitions)
        if (contest > GPOINTER_TO_UINT(g_hash_table_lookup(contests, name)))
            g_hash_table_insert(contests, g_strdup(name), GUINT_TO_POINTER(contest));
}

/* By the least that it could take on one node. */
static gboolean could_start_on(const GfCompetitor *other, const GfVacancy *vacancy)
{
    gint64 nodes = MAX(other->node_count, 1);
    const GfAsk *ask = other->ask;
    gboolean is_in_partition = FALSE;
    GF_FOREACH (const char, name, vacancy->state->partitions)
        is_in_partition |= gf_text_list_has(other->partitions, name);
    if (!is_in_partition || other->cpus / nodes > vacancy->free.cpus ||
        other->memory / nodes > vacancy->free.memory)
        return FALSE;
    if (!ask)
        return TRUE;
    if (ask->gpus / nodes > gf_vacancy_free(vacancy, "gpu", ask->gpu_type))
        return FALSE;
    g_autoptr(GPtrArray) required = gf_hostlist_names(ask->required_nodes);
    g_autoptr(GPtrArray) excluded = gf_hostlist_names(ask->excluded_nodes);
    return !gf_strings_contain(excluded, vacancy->state->name) &&
           (required->len < nodes || gf_strings_contain(required, vacancy->state->name));
}

/*
 * Whether another job would take the node's room as soon as this one has left the queue. Only the
 * plans of jobs that are ahead of this one are sure to stand.
 */
static gboolean is_next_for_another(const GfQueueState *queue, const GfVacancy *vacancy,
                                    gboolean is_planned_for_job)
{
    const GfCompetitor *promised = vacancy->promised_to;
    if (!is_planned_for_job && promised && gf_competitor_is_ahead(promised, queue->job))
        return FALSE;
    GF_FOREACH (const GfCompetitor, other, queue->competitors)
        if ((is_planned_for_job || promised || other->node_count > 1) &&
            could_start_on(other, vacancy))
            return TRUE;
    return FALSE;
}

/* When a later job of several nodes could first use those that are planned for the job. */
static gint64 find_first_opening(const GfVacancies *vacancies, GHashTable *planned)
{
    const GfQueueState *queue = vacancies->queue;
    gboolean has_taker = FALSE;
    GF_FOREACH (const GfCompetitor, other, queue->competitors)
        has_taker |= other->node_count > 1 && !gf_competitor_is_ahead(other, queue->job) &&
                     gf_vacancies_is_shared_with(vacancies, other);
    gint64 first = G_MAXINT64;
    GF_FOREACH (const GfVacancy, vacancy, vacancies->vacancies)
        if (has_taker && g_hash_table_contains(planned, vacancy->state->name))
            first = MIN(first, find_first_end(vacancy->jobs_on_node));
    return first;
}

/*
 * A new job is last in the queue, and starts only if it ends before another is to have its node.
 * Once the job is out of the queue, others move up into its time and its nodes. Those, and one that
 * has no plan yet, can get a node as soon as a job there ends; or, taking several, as any job ends.
 */
static void add_competitors(const GfVacancies *vacancies, GHashTable *by_name)
{
    const GfQueueState *queue = vacancies->queue;
    const GfCluster *cluster = vacancies->snapshot->cluster;
    g_autoptr(GHashTable) contests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GF_FOREACH (const GfCompetitor, other, queue->competitors)
        add_competitor(vacancies, other, by_name, contests);

    gint64 first_end = find_first_end_anywhere(cluster);
    g_autoptr(GHashTable) planned = to_set(queue->job->nodes);
    gboolean is_unseen = (!queue->job->nodes || queue->job->start == GF_UNKNOWN) &&
                         queue->job->eligible > vacancies->now - UNSEEN_SECONDS;
    gint64 opening = find_first_opening(vacancies, planned);
    GF_FOREACH (GfVacancy, vacancy, vacancies->vacancies) {
        Contest contest = cluster->jobs_hidden ? PLANNED : UNCONTESTED;
        GF_FOREACH (const char, name, vacancy->state->partitions)
            contest = MAX(contest, GPOINTER_TO_UINT(g_hash_table_lookup(contests, name)));
        gboolean is_planned = g_hash_table_contains(planned, vacancy->state->name);
        if (contest == PLANNED && (is_planned || is_unseen))
            contest = UNSEEN;
        if (queue->job->nodes && vacancy->free.cpus > 0 &&
            is_next_for_another(queue, vacancy, is_planned))
            end_by(vacancy, vacancies->now);
        if (contest >= PLANNED)
            end_by(vacancy, queue->backfills ? queue->job->start : vacancies->now);
        end_by(vacancy, opening);
        if (contest >= UNSEEN)
            end_by(vacancy, contest == UNSEEN ? find_first_end(vacancy->jobs_on_node) : first_end);
        if (cluster->jobs_hidden && gf_node_state_has(vacancy->state, "PLANNED"))
            end_by(vacancy, vacancies->now);
    }
}

gboolean gf_vacancies_is_shared_with(const GfVacancies *vacancies, const GfCompetitor *other)
{
    GF_FOREACH (const GfQueue, queue, vacancies->queues)
        if (gf_text_list_has(other->partitions, queue->partition->name))
            return TRUE;
    return FALSE;
}

GfVacancies *gf_vacancies_new(const GfSnapshot *snapshot, const GfQueueState *queue, gint64 now,
                              GError **error)
{
    g_autoptr(GfVacancies) vacancies = g_new(GfVacancies, 1);
    *vacancies = (GfVacancies){
        .snapshot = snapshot,
        .queue = queue,
        .now = now,
        .site = gf_site_new(snapshot),
        .index = gf_cluster_index_new(snapshot->cluster),
        .queues = g_ptr_array_new(),
        .vacancies = g_ptr_array_new_with_free_func(vacancy_free),
        .blocks = g_ptr_array_new_with_free_func(g_free),
    };
    GfJobRequest request = gf_queued_job_request(queue->job);
    /* Each partition has its own default, and one for each GPU is not in the job's record. */
    if (find_queues(vacancies) && queue->job->memory_is_default) {
        request.memory_per_node = request.memory_per_cpu = 0;
        request.all_memory = FALSE;
    }
    if (!gf_demand_init(&vacancies->demand, &request, error))
        return NULL;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    add_nodes(vacancies, by_name);
    add_reservations(vacancies, by_name);
    add_competitors(vacancies, by_name);
    return g_steal_pointer(&vacancies);
}

void gf_vacancies_free(GfVacancies *vacancies)
{
    if (!vacancies)
        return;
    g_ptr_array_unref(vacancies->vacancies);
    g_ptr_array_unref(vacancies->queues);
    g_ptr_array_unref(vacancies->blocks);
    gf_demand_clear(&vacancies->demand);
    gf_cluster_index_free(vacancies->index);
    gf_site_free(vacancies->site);
    g_free(vacancies);
}
