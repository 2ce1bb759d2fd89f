/* The requests nearest to a job's own for which there is room now. */
#include "overview/why.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "policy/ruling.h"

/* Less is of no use to a job that asked for more. */
#define LEAST_MEMORY 1024
#define LEAST_MINUTES 5
/* The backfill scheduler plans in minutes, and rounds at both ends. */
#define MARGIN_MINUTES 2
/* Sets of nodes that are tried for each partition, model and number of nodes. */
#define MAX_TRIES 8
#define MAX_MODELS 16

/* What a job has on each node. `units` are GPUs, shards or MPS. */
typedef struct {
    gint64 units, tasks, cpus_per_task, memory, minutes;
} Size;

/* Which of the job's choices a search keeps. */
typedef struct {
    const GfVacancies *vacancies;
    const GfQueue *queue;
    gint64 own_nodes;
    const char *unit;            /* the GRES's name; NULL for a job with no GPU */
    const char *own_type, *type; /* each NULL for any */
    gboolean keeps_nodelist;
} Search;

typedef struct {
    const GfVacancy *vacancy;
    Size own, size;    /* the job's part there, and what there is room for */
    GPtrArray *others; /* GfGres that the job needs besides */
} Place;

static void place_clear(gpointer place)
{
    g_ptr_array_unref(((Place *)place)->others);
}

static gint64 count_cpus(Size size)
{
    return size.tasks * size.cpus_per_task;
}

static double fraction(gint64 part, gint64 whole)
{
    return whole > 0 && part < whole ? (double)part / (double)whole : 1;
}

/* GPUs weigh most. CPUs and memory count for each GPU, and time least, as work can be resumed. */
static double measure_closeness(Size size, Size own)
{
    double units = fraction(size.units, own.units);
    double cpus = MIN(fraction(count_cpus(size), count_cpus(own)) / units, 1);
    double memory = MIN(fraction(size.memory, own.memory) / units, 1);
    return units * (1 + 3 * cpus) / 4 * memory * (1 + fraction(size.minutes, own.minutes)) / 2;
}

static Place find_own_part(const Search *search, const GfVacancy *vacancy)
{
    const GfVacancies *vacancies = search->vacancies;
    const GfDemand *demand = &vacancies->demand;
    GfCandidate where = {search->queue, &vacancy->shape, 1, FALSE};
    GfFootprint footprint = gf_footprint_even(demand, &where, search->own_nodes);
    gint64 cpus =
        MAX(footprint.gpus * gf_footprint_cpus_per_gpu(demand, &where), demand->job.cpus_per_node);
    gint64 minutes = vacancies->queue->job->minutes;
    Place place = {
        .vacancy = vacancy,
        .own = {0, footprint.tasks,
                MAX(MAX(demand->job.cpus_per_task, 1), gf_divide_up(cpus, footprint.tasks)),
                footprint.held.memory, minutes == GF_UNKNOWN ? G_MAXINT32 : minutes},
        .others = gf_vacancies_needs(vacancies, footprint),
    };
    for (guint i = place.others->len; i-- > 0;) {
        const GfGres *item = place.others->pdata[i];
        place.own.units += gf_gres_is_of_gpus(item) ? item->count : 0;
        if (gf_gres_is_of_gpus(item) || gf_gres_is_spare(item->name))
            g_ptr_array_remove_index(place.others, i);
    }
    return place;
}

/* Under `stranding = reserve`, a job can have its own GPUs' shares and the spare that is left. */
static gint64 limit_by_spare(const Search *search, const GfVacancy *vacancy, const char *spare,
                             gint64 size, gint64 units)
{
    gint64 total = gf_gres_count(vacancy->gres, spare);
    gint64 all = search->unit ? gf_gres_count(vacancy->gres, search->unit) : 0;
    return total == 0 ? G_MAXINT32
                      : gf_vacancy_free(vacancy, spare, NULL) +
                            (all > 0 ? (size - total) * units / all : 0);
}

static void cut_cpus(Size *size, gint64 cpus)
{
    size->tasks = MIN(size->tasks, cpus);
    size->cpus_per_task = MIN(size->cpus_per_task, cpus / MAX(size->tasks, 1));
}

static void cut_memory(Size *size, gint64 memory)
{
    if (memory < size->memory)
        size->memory = memory / 1024 * 1024;
}

static gboolean is_of_use(Size size, Size own)
{
    return size.units >= MIN(own.units, 1) && count_cpus(size) > 0 &&
           size.memory >= MIN(own.memory, LEAST_MEMORY) &&
           size.minutes >= MIN(own.minutes, LEAST_MINUTES);
}

/* What the site counts as the least for that many GPUs. A part of one counts as one. */
static GfAmount find_shares(const Search *search, Size size)
{
    gint64 gpus = g_strcmp0(search->unit, "gpu") == 0 ? size.units : 1;
    return (GfAmount){search->queue->share.cpus * gpus, search->queue->share.memory * gpus};
}

/* Fewer GPUs take fewer CPUs and less memory with them, down to their shares. */
static Size shrink_to_fit(const Search *search, const Place *place)
{
    const GfVacancy *vacancy = place->vacancy;
    Size size = place->own, own = place->own;
    if (own.units > 0) {
        size.units = MIN(own.units, gf_vacancy_free(vacancy, search->unit, search->type));
        /* Slurm wants DefCpuPerGPU free for each GPU, even where --cpus-per-task takes fewer. */
        gint64 usual = search->queue->partition->defaults.cpus_per_gpu;
        if (usual > 0 && g_str_equal(search->unit, "gpu"))
            size.units = MIN(size.units, vacancy->cpus.for_one_job / usual);
        size.tasks = gf_divide_up(own.tasks * size.units, own.units);
        GfAmount least = find_shares(search, size);
        cut_cpus(&size, MAX(gf_divide_up(count_cpus(own) * size.units, own.units), least.cpus));
        cut_memory(&size,
                   MAX(own.memory * size.units / own.units, MAX(least.memory, LEAST_MEMORY)));
    }
    GfAmount all = vacancy->shape.size;
    gint64 cpus = MIN(vacancy->cpus.for_one_job,
                      limit_by_spare(search, vacancy, GF_SPARE_CPUS, all.cpus, size.units));
    cut_cpus(&size, MIN(cpus - cpus % vacancy->shape.threads_per_core, all.cpus));
    cut_memory(&size, MIN(vacancy->free.memory, limit_by_spare(search, vacancy, GF_SPARE_MEMORY,
                                                               all.memory, size.units)));
    size.minutes =
        MIN(own.minutes, (vacancy->free_until - search->vacancies->now) / 60 - MARGIN_MINUTES);
    return size;
}

static gboolean may_take(const Search *search, const Place *place)
{
    const GfVacancy *vacancy = place->vacancy;
    GF_FOREACH (const GfGres, item, place->others)
        if (gf_vacancy_free(vacancy, item->name, item->type) < item->count)
            return FALSE;
    return is_of_use(place->size, place->own) &&
           !(search->queue->partition->whole_nodes && vacancy->state->cpus_allocated > 0);
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    const Place *one = a, *other = b;
    double first = measure_closeness(one->size, one->own);
    double second = measure_closeness(other->size, other->own);
    return (first < second) - (first > second);
}

/* The best first. */
static GArray *list_places(const Search *search)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
    g_array_set_clear_func(places, place_clear);
    GF_FOREACH (const GfVacancy, vacancy, search->vacancies->vacancies) {
        if (!vacancy->state->available || gf_vacancy_is_closed_in(vacancy, search->queue) ||
            !gf_vacancy_is_in(vacancy, search->queue) ||
            (search->keeps_nodelist && !vacancy->is_required))
            continue;
        Place place = find_own_part(search, vacancy);
        place.size = shrink_to_fit(search, &place);
        if (may_take(search, &place))
            g_array_append_val(places, place);
        else
            place_clear(&place);
    }
    g_array_sort(places, compare_places);
    return places;
}

static char *format_gres(const Search *search, const Place *place, Size size)
{
    g_autofree char *others = gf_gres_format(place->others);
    if (!search->unit)
        return g_steal_pointer(&others);
    return g_strdup_printf("%s%s%s:%" PRId64 "%s%s", search->unit, search->type ? ":" : "",
                           search->type ? search->type : "", size.units, *others ? "," : "",
                           others);
}

typedef enum {
    FITS,
    TOO_MANY_CPUS,
    TOO_MUCH_MEMORY,
    REFUSED
} Fit;

static Fit check_place(const Search *search, const GfVacancy *vacancy, const GfDemand *demand,
                       const GfRuling *ruling)
{
    GfCandidate where = {search->queue, &vacancy->shape, 1, FALSE};
    GfFootprint footprint = gf_footprint_even(demand, &where, demand->job.min_nodes);
    gint64 times = ruling->is_per_task ? footprint.tasks : 1;
    gint64 cap = search->queue->partition->defaults.max_memory_per_cpu;
    g_autoptr(GPtrArray) barred = gf_hostlist_names(ruling->excluded_nodes);
    if (gf_strings_contain(barred, vacancy->state->name))
        return REFUSED;
    /* Slurm meets MaxMemPerCPU by giving more CPUs, which differs between its releases. */
    if (ruling->charge.memory * times > gf_vacancy_free(vacancy, GF_SPARE_MEMORY, NULL) ||
        (cap && footprint.held.memory > cap * footprint.tasks * demand->job.cpus_per_task))
        return TOO_MUCH_MEMORY;
    return footprint.held.cpus > MIN(vacancy->cpus.for_one_job, vacancy->shape.size.cpus) ||
                   ruling->charge.cpus * times > gf_vacancy_free(vacancy, GF_SPARE_CPUS, NULL)
               ? TOO_MANY_CPUS
               : FITS;
}

/* Puts the request through the submit policy, and through the model of what Slurm gives it. */
static Fit check(const Search *search, const Place *places, gint64 nodes, Size size)
{
    const GfJobRequest *own = &search->vacancies->demand.job;
    g_autofree char *gres = format_gres(search, places, size);
    GfJobRequest request = {
        .submitter = own->submitter,
        .partitions = search->queue->partition->name,
        .constraint = own->constraint,
        .required_nodes = search->keeps_nodelist ? own->required_nodes : NULL,
        .per_node = gres,
        .min_nodes = nodes,
        .max_nodes = nodes,
        .tasks_per_node = size.tasks,
        .cpus_per_task = size.cpus_per_task,
        .tasks_per_core = own->tasks_per_core,
        .threads_per_core = own->threads_per_core,
        .memory_per_node = size.memory,
        .is_batch = TRUE,
    };
    g_autoptr(GfRuling) ruling = gf_ruling_judge(search->vacancies->site, &request);
    g_auto(GfDemand) demand;
    Fit fit = gf_demand_init(&demand, &request, NULL) && ruling->outcome != GF_RULING_REFUSE
                  ? FITS
                  : REFUSED;
    for (gint64 i = 0; i < nodes && fit == FITS; i++)
        fit = check_place(search, places[i].vacancy, &demand, ruling);
    return fit;
}

/* Sets the size that all of `places` take. FALSE if that is of no use. */
static gboolean settle(const Search *search, const Place *places, gint64 nodes, Size *size)
{
    *size = places->size;
    for (gint64 i = 1; i < nodes; i++) {
        size->units = MIN(size->units, places[i].size.units);
        size->minutes = MIN(size->minutes, places[i].size.minutes);
        cut_cpus(size, count_cpus(places[i].size));
        cut_memory(size, places[i].size.memory);
    }
    GfAmount shares = find_shares(search, *size);
    while (is_of_use(*size, places->own)) {
        Fit fit = check(search, places, nodes, *size);
        if (fit == FITS)
            return TRUE;
        gboolean exceeds_cpus = count_cpus(*size) > shares.cpus;
        if (fit == TOO_MANY_CPUS || (fit == REFUSED && exceeds_cpus))
            cut_cpus(size, count_cpus(*size) * 7 / 8);
        else if (size->memory > (fit == REFUSED ? shares.memory : 0))
            cut_memory(size, size->memory * 7 / 8);
        else
            break;
    }
    return FALSE;
}

static void add_text(GPtrArray *options, const char *name, const char *value)
{
    if (value && *value)
        g_ptr_array_add(options, g_strdup_printf("--%s=%s", name, value));
}

static void add_number(GPtrArray *options, const char *name, gint64 value)
{
    if (value > 0)
        g_ptr_array_add(options, g_strdup_printf("--%s=%" PRId64, name, value));
}

static void list_options(GPtrArray *options, const Search *search, const Place *place, gint64 nodes,
                         Size size)
{
    const GfQueuedJob *job = search->vacancies->queue->job;
    g_autofree char *gres = format_gres(search, place, size);
    g_autofree char *memory = size.memory > 0 ? gf_memory_format(size.memory) : NULL;
    add_text(options, "partition", search->queue->partition->name);
    add_number(options, "nodes", nodes);
    add_number(options, "ntasks-per-node", size.tasks);
    add_text(options, "gres", gres);
    add_number(options, "cpus-per-task", size.cpus_per_task);
    add_text(options, "mem", memory);
    add_number(options, "time", size.minutes < G_MAXINT32 ? size.minutes : 0);
    add_number(options, "ntasks-per-core", job->tasks_per_core);
    add_number(options, "threads-per-core", job->threads_per_core);
    add_number(options, "tmp", job->disk);
    add_text(options, "gres-flags", job->binds_cores ? "enforce-binding" : NULL);
    add_text(options, "constraint", job->constraint);
    add_text(options, "nodelist", search->keeps_nodelist ? job->required_nodes : NULL);
    add_text(options, "exclude", job->excluded_nodes);
    add_text(options, "account", job->account);
    add_text(options, "qos", job->qos);
    add_text(options, "reservation", job->reservation);
    add_text(options, "licenses", job->licenses);
    add_text(options, "exclusive", job->excludes_users ? "user" : NULL);
    add_text(options, "mcs-label", job->mcs_label);
    add_text(options, "wckey", job->wckey);
}

static void add_change(GPtrArray *changes, gint64 now, gint64 before, const char *thing)
{
    if (now < before)
        g_ptr_array_add(changes, g_strdup_printf("%" PRId64 " %s%s in place of %" PRId64, now,
                                                 thing, gf_plural(now), before));
}

static void list_changes(GPtrArray *changes, const Search *search, Size own, gint64 nodes,
                         Size size)
{
    const GfQueuedJob *job = search->vacancies->queue->job;
    g_autofree char *memory = gf_memory_format(size.memory);
    g_autofree char *own_memory = gf_memory_format(own.memory);
    add_change(changes, nodes, search->own_nodes, "node");
    add_change(changes, size.units, own.units,
               g_strcmp0(search->unit, "gpu") == 0 ? "GPU" : search->unit);
    if (search->type != search->own_type)
        g_ptr_array_add(changes,
                        g_strdup_printf("%s in place of %s", search->type, search->own_type));
    add_change(changes, size.tasks, own.tasks, "task");
    add_change(changes, count_cpus(size), count_cpus(own), "CPU");
    if (size.memory < own.memory)
        g_ptr_array_add(changes,
                        g_strdup_printf("%s of memory in place of %s", memory, own_memory));
    if (own.minutes == G_MAXINT32 && size.minutes < own.minutes)
        g_ptr_array_add(changes, g_strdup_printf("a limit of %" PRId64 " minutes", size.minutes));
    else
        add_change(changes, size.minutes, own.minutes, "minute");
    if (job->required_nodes && !search->keeps_nodelist)
        g_ptr_array_add(changes, g_strdup("no --nodelist"));
    if (job->exclusive && !search->queue->partition->whole_nodes)
        g_ptr_array_add(changes, g_strdup("no --exclusive"));
}

static void add_alternative(GfExplanation *explanation, const Search *search, const Place *places,
                            gint64 nodes, Size size)
{
    GfAlternative *alternative = gf_explanation_add_alternative(explanation);
    list_options(alternative->options, search, places, nodes, size);
    list_changes(alternative->changes, search, places->own, nodes, size);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (gint64 i = 0; i < nodes; i++)
        g_ptr_array_add(names, places[i].vacancy->state->name);
    alternative->nodes = gf_hostlist_fold_sorted(names);
    /* A model or a node that the user named may matter to the job. */
    gboolean drops_nodelist = search->vacancies->required > 0 && !search->keeps_nodelist;
    alternative->closeness =
        measure_closeness(size, places->own) * fraction(nodes, search->own_nodes) *
        (search->type == search->own_type ? 1 : 0.3) * (drops_nodelist ? 0.6 : 1);
    if (alternative->changes->len == 0)
        g_ptr_array_remove(explanation->alternatives, alternative);
}

static void run_search(GfExplanation *explanation, const Search *search)
{
    g_autoptr(GArray) places = list_places(search);
    gint64 most = MIN(search->own_nodes, places->len);
    if (search->keeps_nodelist && most < search->vacancies->required)
        return;
    for (gint64 nodes = most; nodes > 0; nodes = search->keeps_nodelist ? 0 : nodes / 2) {
        for (guint first = 0; first < MAX_TRIES && first + nodes <= places->len; first++) {
            const Place *chosen = &g_array_index(places, Place, first);
            Size size;
            if (settle(search, chosen, nodes, &size)) {
                add_alternative(explanation, search, chosen, nodes, size);
                break;
            }
        }
    }
}

/* The other models that the job's nodes have free. */
static GPtrArray *list_other_types(const Search *search)
{
    GPtrArray *types = gf_strings_new();
    GF_FOREACH (const GfVacancy, vacancy, search->vacancies->vacancies)
        GF_FOREACH (const GfGres, item, vacancy->gres)
            if (search->own_type && item->type && g_str_equal(item->name, search->unit) &&
                g_ascii_strcasecmp(item->type, search->own_type) != 0 && types->len < MAX_MODELS &&
                gf_vacancy_free(vacancy, item->name, item->type) > 0)
                gf_strings_add_once(types, item->type);
    return types;
}

static int compare_alternatives(gconstpointer a, gconstpointer b)
{
    double first = (*(const GfAlternative *const *)a)->closeness;
    double second = (*(const GfAlternative *const *)b)->closeness;
    return (first < second) - (first > second);
}

void gf_why_find_alternatives(GfExplanation *explanation, const GfVacancies *vacancies)
{
    Search search = {.vacancies = vacancies, .own_nodes = gf_why_count_nodes(vacancies)};
    GF_FOREACH (const GfGres, item, vacancies->demand.gres) {
        if (!gf_gres_is_of_gpus(item))
            continue;
        /* A job of several models gets any. */
        search.own_type = search.unit && g_strcmp0(search.own_type, item->type) ? NULL : item->type;
        search.unit = item->name;
    }
    if (!search.unit && gf_demand_has_gpu(&vacancies->demand))
        search.unit = "gpu";
    g_autoptr(GPtrArray) types = list_other_types(&search);
    GF_FOREACH (const GfQueue, queue, vacancies->queues) {
        search.queue = queue;
        for (guint i = 0; i <= types->len; i++) {
            search.type = i == 0 ? search.own_type : types->pdata[i - 1];
            search.keeps_nodelist = vacancies->required == search.own_nodes;
            if (search.keeps_nodelist)
                run_search(explanation, &search);
            search.keeps_nodelist = FALSE;
            run_search(explanation, &search);
        }
    }
    g_ptr_array_sort(explanation->alternatives, compare_alternatives);
}
