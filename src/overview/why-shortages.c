/* What keeps a job that is ready off each of its nodes. */
#include "overview/why.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"
#include "model/hostlist.h"
#include "policy/spread.h"

typedef struct {
    GfExplanation *explanation;
    const GfVacancies *vacancies;
    gint64 nodes;        /* that the job needs */
    GHashTable *amounts; /* GfShortage -> (GfJob -> how much it holds) */
    /* GfVacancy, each of which would take the job if nothing ran on it. */
    GPtrArray *fitting, *down, *reserved;
    guint suitable, with_free_gpus;
} Tally;

static gboolean is_large_enough(const GfVacancy *vacancy, GfFootprint footprint,
                                const GPtrArray *needs)
{
    GF_FOREACH (const GfGres, item, needs)
        if (gf_vacancy_total(vacancy, item->name, item->type) < item->count)
            return FALSE;
    return gf_footprint_fits(footprint, &vacancy->shape);
}

gint64 gf_why_count_nodes(const GfVacancies *vacancies)
{
    const GfDemand *demand = &vacancies->demand;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(GfCandidate));
    GF_FOREACH (const GfVacancy, vacancy, vacancies->vacancies) {
        gboolean has_kinds = TRUE;
        GF_FOREACH (const GfGres, item, demand->gres)
            has_kinds &= gf_vacancy_total(vacancy, item->name, item->type) > 0;
        GfCandidate where = {vacancies->queues->pdata[0], &vacancy->shape, 1, FALSE};
        if (has_kinds)
            g_array_append_val(candidates, where);
    }
    return MAX(gf_spread_narrowest(demand, candidates, demand->job.min_nodes),
               demand->job.min_nodes);
}

static gint64 count_held(const GfJobOnNode *job_on_node, const char *resource, const GfGres *item)
{
    if (item && gf_gres_is_of_gpus(item)) {
        gint64 held = 0;
        GF_FOREACH (const GfGres, own, job_on_node->gres)
            if (gf_gres_is_of_gpus(own) &&
                (!item->type || !own->type || g_ascii_strcasecmp(own->type, item->type) == 0))
                held += g_str_equal(own->name, "gpu") ? own->count : MIN(own->count, 1);
        return held;
    }
    if (item)
        return gf_gres_count_type(job_on_node->gres, item->name, item->type);
    if (g_str_equal(resource, "memory"))
        return job_on_node->allocation->memory;
    return job_on_node->job->state == GF_JOB_RUNNING ? job_on_node->allocation->cpus : 0;
}

/* Returns whether the node is short. `item` is NULL for what is no GRES. */
static gboolean compare(Tally *tally, const GfVacancy *vacancy, const char *resource,
                        const GfGres *item, gint64 needed, gint64 free)
{
    if (needed <= free)
        return FALSE;
    GfShortage *shortage = NULL;
    GF_FOREACH (GfShortage, known, tally->explanation->shortages)
        shortage = g_str_equal(known->resource, resource) ? known : shortage;
    if (!shortage) {
        shortage = gf_explanation_add_shortage(tally->explanation, resource);
        shortage->is_of_gpus = item && gf_gres_is_of_gpus(item);
        g_hash_table_insert(tally->amounts, shortage, g_hash_table_new(NULL, NULL));
    }
    /* Where nodes differ, the figures are those of the one that lacks the least. */
    if (needed - free < shortage->needed - shortage->most_free) {
        shortage->needed = needed;
        shortage->most_free = free;
    }
    g_ptr_array_add(shortage->nodes, vacancy->state->name);

    GHashTable *amounts = g_hash_table_lookup(tally->amounts, shortage);
    GF_FOREACH (const GfJobOnNode, job_on_node, vacancy->jobs_on_node) {
        gint64 held = count_held(job_on_node, resource, item);
        gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(amounts, job_on_node->job));
        if (held > 0 && before == 0)
            g_ptr_array_add(shortage->jobs, (gpointer)job_on_node->job);
        if (held > 0)
            g_hash_table_insert(amounts, (gpointer)job_on_node->job,
                                GSIZE_TO_POINTER(before + (gsize)held));
    }
    return TRUE;
}

static gboolean compare_gres(Tally *tally, const GfVacancy *vacancy, const GfGres *item)
{
    g_autofree char *resource = g_strjoin(":", item->name, item->type, NULL);
    return compare(tally, vacancy, resource, item, item->count,
                   gf_vacancy_free(vacancy, item->name, item->type));
}

/* A node that lacks GPUs is short of nothing else, as that is the plainest cause. */
static gboolean is_short(Tally *tally, const GfVacancy *vacancy, const GfQueue *queue,
                         GfFootprint footprint, const GPtrArray *needs)
{
    gboolean lacks = FALSE;
    GF_FOREACH (const GfGres, item, needs)
        if (gf_gres_is_of_gpus(item))
            lacks |= compare_gres(tally, vacancy, item);
    if (lacks)
        return TRUE;
    tally->with_free_gpus++;
    const GfNodeState *state = vacancy->state;
    gboolean is_closed = gf_vacancy_is_closed_in(vacancy, queue);
    if (is_closed && !vacancy->is_closed)
        gf_strings_add_once(tally->explanation->notes,
                            "Slurm never puts a job of a partition that shares cores on a node "
                            "with a job of one that does not");
    if (tally->vacancies->demand.job.exclusive || queue->partition->whole_nodes || is_closed)
        return compare(tally, vacancy, "whole_node", NULL, state->cpus,
                       state->cpus - state->cpus_allocated);
    lacks |= compare(tally, vacancy, "cpus", NULL, footprint.held.cpus, vacancy->free.cpus);
    if (lacks && vacancy->cpus.jobs_per_core > 1)
        gf_strings_add_once(
            tally->explanation->notes,
            "cores are shared here, so a CPU counts once for each job that it can take");
    lacks |= compare(tally, vacancy, "memory", NULL, footprint.held.memory, vacancy->free.memory);
    gboolean lacks_more = FALSE;
    GF_FOREACH (const GfGres, item, needs)
        if (!gf_gres_is_of_gpus(item) && !(lacks && gf_gres_is_spare(item->name)))
            lacks_more |= compare_gres(tally, vacancy, item);
    return lacks || lacks_more;
}

static gboolean runs_past(const GfVacancies *vacancies, gint64 time)
{
    gint64 minutes = vacancies->queue->job->minutes;
    return minutes == GF_UNKNOWN || vacancies->now + minutes * 60 > time;
}

static void judge_node(Tally *tally, GfVacancy *vacancy)
{
    const GfVacancies *vacancies = tally->vacancies;
    GF_FOREACH (const GfQueue, queue, vacancies->queues) {
        GfCandidate where = {queue, &vacancy->shape, 1, FALSE};
        GfFootprint footprint = gf_footprint_even(&vacancies->demand, &where, tally->nodes);
        g_autoptr(GPtrArray) needs = gf_vacancies_needs(vacancies, footprint);
        if (!gf_vacancy_is_in(vacancy, queue) || !is_large_enough(vacancy, footprint, needs))
            continue;
        tally->suitable++;
        if (!vacancy->state->available)
            g_ptr_array_add(tally->down, vacancy);
        else if (!is_short(tally, vacancy, queue, footprint, needs))
            g_ptr_array_add(vacancy->reservation &&
                                    runs_past(vacancies, vacancy->reservation->start)
                                ? tally->reserved
                                : tally->fitting,
                            vacancy);
        return;
    }
}

static int compare_holders(gconstpointer a, gconstpointer b, gpointer amounts)
{
    gsize first = GPOINTER_TO_SIZE(g_hash_table_lookup(amounts, *(const GfJob *const *)a));
    gsize second = GPOINTER_TO_SIZE(g_hash_table_lookup(amounts, *(const GfJob *const *)b));
    return (first < second) - (first > second);
}

static char *fold(const GPtrArray *names)
{
    g_autofree char *list = gf_hostlist_fold_sorted(names);
    return gf_text_clip(list);
}

static char *fold_vacancies(const GPtrArray *vacancies)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const GfVacancy, vacancy, vacancies)
        g_ptr_array_add(names, vacancy->state->name);
    return fold(names);
}

static char *describe_shortage(const Tally *tally, const GfShortage *shortage)
{
    g_autofree char *name = gf_shortage_name(shortage), *nodes = fold(shortage->nodes);
    g_autofree char *needed = gf_shortage_amount(shortage, shortage->needed);
    g_autofree char *free = gf_shortage_amount(shortage, shortage->most_free);
    g_autofree char *jobs = gf_shortage_list_jobs(shortage);
    gboolean is_one = shortage->nodes->len == 1;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "for %s: it needs %s on ", name, needed);
    if (tally->nodes > 1)
        g_string_append_printf(text, "each of %" PRId64 " nodes", tally->nodes);
    else
        g_string_append(text, "a node");
    g_string_append_printf(text, ", and %s%s %s %s%s free", nodes,
                           shortage->is_of_gpus || !gf_demand_has_gpu(&tally->vacancies->demand)
                               ? ""
                               : ", where the GPUs are free,",
                           is_one ? "has" : "have",
                           shortage->most_free == 0 ? ""
                           : is_one                 ? "only "
                                                    : "at most ",
                           shortage->most_free == 0 ? "none" : free);
    if (*jobs)
        g_string_append_printf(text, " while job%s %s run%s", gf_plural(shortage->jobs->len), jobs,
                               shortage->jobs->len == 1 ? "s" : "");
    if (gf_gres_is_spare(shortage->resource))
        g_string_append(text, ", as gpufence keeps the rest for the idle GPUs");
    return g_string_free(text, FALSE);
}

static char *describe_reserved(const Tally *tally)
{
    const GfReservation *first = ((const GfVacancy *)tally->reserved->pdata[0])->reservation;
    gint64 now = tally->vacancies->now;
    g_autofree char *nodes = fold_vacancies(tally->reserved);
    g_autofree char *start = gf_moment_brief(first->start, now);
    g_autofree char *end = gf_moment_brief(first->end, now);
    return first->start <= now
               ? g_strdup_printf("for reservation %s, which has %s until %s", first->name, nodes,
                                 end)
               : g_strdup_printf("for reservation %s, which takes %s at %s, before the job's time "
                                 "limit would end",
                                 first->name, nodes, start);
}

static char *describe_lacks(const Tally *tally)
{
    GfExplanation *explanation = tally->explanation;
    g_autoptr(GPtrArray) clauses = gf_strings_new();
    /* Where enough nodes have the GPUs free, the busy ones are beside the point. */
    gboolean gpus_suffice = tally->with_free_gpus >= tally->nodes &&
                            tally->with_free_gpus > tally->fitting->len + tally->reserved->len;
    GF_FOREACH (const GfShortage, shortage, explanation->shortages) {
        if (shortage->is_of_gpus && gpus_suffice)
            continue;
        g_ptr_array_add(clauses, describe_shortage(tally, shortage));
        GF_FOREACH (const GfJob, job, shortage->jobs)
            gf_numbers_add(explanation->blocking_jobs, job->id);
    }
    if (tally->reserved->len > 0)
        g_ptr_array_add(clauses, describe_reserved(tally));
    g_autofree char *down = fold_vacancies(tally->down);
    if (tally->down->len > 0 && tally->suitable - tally->down->len < tally->nodes)
        g_ptr_array_add(clauses, g_strdup_printf("for %s to be back in service", down));
    else if (tally->down->len > 0)
        g_ptr_array_add(explanation->notes,
                        g_strdup_printf("%s could take it, but %s out of service", down,
                                        tally->down->len == 1 ? "is" : "are"));
    g_autofree char *joined = gf_strings_join(clauses, "; and ");
    return g_strconcat("waits ", joined, NULL);
}

static GArray *list_ahead(const GfVacancies *vacancies)
{
    GArray *ahead = gf_numbers_new();
    GF_FOREACH (const GfCompetitor, other, vacancies->queue->competitors)
        if (gf_competitor_is_ahead(other, vacancies->queue->job) &&
            gf_vacancies_is_shared_with(vacancies, other))
            gf_numbers_add(ahead, other->id);
    return ahead;
}

/* There is room for the job, so the cause is in the queue or beyond our sight. */
static char *describe_turn(const Tally *tally, const GArray *ahead)
{
    const GfVacancies *vacancies = tally->vacancies;
    const GfQueuedJob *job = vacancies->queue->job;
    g_autofree char *nodes = fold_vacancies(tally->fitting);
    const GfCompetitor *first = NULL;
    GF_FOREACH (const GfVacancy, vacancy, tally->fitting) {
        const GfCompetitor *other = vacancy->promised_to;
        if (!other || !runs_past(vacancies, other->start))
            continue;
        gf_numbers_add(tally->explanation->blocking_jobs, other->id);
        first = first && first->start <= other->start ? first : other;
    }
    if (first) {
        g_autofree char *start = gf_moment_brief(first->start, vacancies->now);
        return g_strdup_printf("waits its turn: there is room on %s, but Slurm keeps it for job "
                               "%" PRId64 " (%s), which is to start at %s, before this job's time "
                               "limit would end",
                               nodes, first->id, first->user, start);
    }
    if (ahead->len > 0 || g_str_equal(job->reason, "Priority")) {
        g_array_append_vals(tally->explanation->blocking_jobs, ahead->data, ahead->len);
        return g_strdup_printf("waits its turn: there is room on %s, but jobs of higher priority "
                               "wait too",
                               nodes);
    }
    GF_FOREACH (const GfVacancy, vacancy, tally->fitting)
        if (vacancy->cpus.jobs_per_core > 1 && vacancy->state->cpus_allocated > 0)
            gf_strings_add_once(tally->explanation->notes,
                                "cores are shared here, but a job gets each core only once, and "
                                "none starts beside a job from before the sharing");
    return g_strdup_printf(
        "has room on %s, by the counts. Slurm has yet to start it, or it lacks what they do not "
        "show, such as cores next to the free GPUs",
        nodes);
}

static gboolean has_room(const Tally *tally)
{
    guint required = 0;
    GF_FOREACH (const GfVacancy, vacancy, tally->fitting)
        required += (guint)vacancy->is_required;
    return tally->fitting->len >= tally->nodes &&
           required >= MIN(tally->vacancies->required, tally->nodes);
}

void gf_why_find_shortages(GfExplanation *explanation, const GfVacancies *vacancies)
{
    g_autoptr(GHashTable) amounts =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) fitting = g_ptr_array_new(), down = g_ptr_array_new();
    g_autoptr(GPtrArray) reserved = g_ptr_array_new();
    Tally tally = {explanation, vacancies, gf_why_count_nodes(vacancies),
                   amounts,     fitting,   down,
                   reserved,    0,         0};
    GF_FOREACH (GfVacancy, vacancy, vacancies->vacancies)
        if (vacancy->is_required || vacancies->required < tally.nodes)
            judge_node(&tally, vacancy);
    GF_FOREACH (GfShortage, shortage, explanation->shortages)
        g_ptr_array_sort_with_data(shortage->jobs, compare_holders,
                                   g_hash_table_lookup(amounts, shortage));

    g_autoptr(GArray) ahead = list_ahead(vacancies);
    g_autofree char *words = NULL;
    if (has_room(&tally))
        words = describe_turn(&tally, ahead);
    else if (tally.suitable >= tally.nodes && tally.suitable > fitting->len)
        words = describe_lacks(&tally);
    if (words)
        explanation->reason = g_strdup_printf("Job %" PRId64 " %s.", explanation->job->id, words);
    else
        gf_why_tell_slurms_reason(explanation, vacancies->now);
    g_autofree char *listed = gf_numbers_summarize(ahead, 4);
    if (ahead->len > 0)
        g_ptr_array_add(explanation->notes, g_strdup_printf("ahead of it in the queue: job%s %s",
                                                            gf_plural(ahead->len), listed));
}
