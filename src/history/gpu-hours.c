/*
 * Slurm samples each task's load on its GPUs, and stores for a step the sum of its tasks' peaks
 * (_local_jobacctinfo_aggregate() in slurmstepd). A step counts as having run at that load
 * throughout, so idle time is never overstated by it.
 */
#include "history/gpu-hours.h"

#include "base/moment.h"
#include "history/replay.h"

/* Before this, Slurm keeps only the last of a process's GPUs. */
#define RELEASE_LOADS_SUMMED GF_RELEASE(24, 5, 1)
/* Twice JobAcctGatherFrequency's default. A shorter step's zero may be for want of a sample. */
#define LEAST_SAMPLED_SECONDS 60
#define SEVERAL_MODELS "several models"

typedef struct {
    GfGpuHours *hours;
    GfHistory *history;
    GfRelease release;
    GHashTable *rows[GF_HOURS_BY_WEEK]; /* by name */
    GHashTable *measured_models;        /* those on which some job shows a load */
    GArray *day_ends;                   /* gint64, for each of the rows by day */
    gboolean has_unsummed;
} Count;

/* One run of a job, as far as it lies in the time looked at. */
typedef struct {
    const GfHistoryJob *job;
    gint64 from, to;
    double gpus; /* with shards and MPS as fractions */
    const char *model;
    GfGpuTime time;
} Run;

static int compare(guint32 a, guint32 b)
{
    return (a > b) - (a < b);
}

static int compare_run(const GfHistoryStep *step, guint32 id, guint32 task, guint32 start)
{
    if (step->id != id)
        return compare(step->id, id);
    return step->task != task ? compare(step->task, task) : compare(step->job_start, start);
}

/* Of a step's several records, the one that saw most of it comes first. */
static int compare_steps(gconstpointer first, gconstpointer second)
{
    const GfHistoryStep *a = first, *b = second;
    int order = compare_run(a, b->id, b->task, b->job_start);
    if (order != 0 || a->name != b->name)
        return order != 0 ? order : compare(a->name, b->name);
    return (a->load < b->load) - (a->load > b->load);
}

static const GfHistoryNode *node_of(const GfHistory *history, const GfHistoryJob *job, guint place)
{
    guint32 position = g_array_index(history->places, guint32, job->first_place + place);
    return &g_array_index(history->nodes, GfHistoryNode, position);
}

static const char *find_model(const GfHistory *history, const GfHistoryJob *job)
{
    guint32 model = job->model ? job->model : node_of(history, job, 0)->model;
    for (guint place = 1; !job->model && place < job->places; place++)
        if (node_of(history, job, place)->model != model)
            return SEVERAL_MODELS;
    return history->models.names->pdata[model];
}

/* On the nodes that are known. */
static double count_gpus(const GfHistory *history, const GfHistoryJob *job)
{
    double gpus = 0;
    for (guint place = 0; place < job->places; place++) {
        const GfHistoryNode *node = node_of(history, job, place);
        gpus += job->gpus +
                (double)job->parts * (double)node->gpus / (double)MAX(node->parts, node->gpus);
    }
    return gpus / job->gpu_nodes;
}

/* From the job's steps, which are at `*next` or later. */
static GfGpuTime measure(const GArray *steps, guint *next, const Run *run)
{
    const GfHistoryJob *job = run->job;
    double given = run->gpus * (double)(run->to - run->from), used = 0, unrecorded = 0;
    gboolean has_load = FALSE;
    for (const GfHistoryStep *last = NULL; *next < steps->len; (*next)++) {
        const GfHistoryStep *step = &g_array_index(steps, GfHistoryStep, *next);
        int order = compare_run(step, job->id, job->task, job->start);
        if (order > 0)
            break;
        if (order < 0 || (last && last->name == step->name))
            continue;
        last = step;
        gint64 seconds = MIN(step->end, run->to) - MAX(step->start, run->from);
        double gpus = step->gpus > 0 ? MIN(step->gpus, run->gpus) : run->gpus;
        if (step->load > 0 ||
            (step->load == 0 && step->end - step->start >= LEAST_SAMPLED_SECONDS)) {
            used += MIN(step->load / 100.0, gpus) * (double)MAX(seconds, 0);
            has_load = TRUE;
        } else {
            unrecorded += gpus * (double)MAX(seconds, 0);
        }
    }
    used = MIN(used, given);
    unrecorded = has_load ? MIN(unrecorded, given - used) : given;
    return (GfGpuTime){used, given - used - unrecorded, unrecorded};
}

static gboolean find_run(const Count *count, guint32 position, guint *next_step, Run *run)
{
    const GfLosses *losses = count->hours->losses;
    const GfHistoryJob *job = &g_array_index(count->history->jobs, GfHistoryJob, position);
    if (!losses->outcomes[position].has_run)
        return FALSE;
    *run = (Run){job, MAX(job->start, losses->since), MIN(job->end, losses->until),
                 count_gpus(count->history, job), .model = find_model(count->history, job)};
    run->time = measure(count->history->steps, next_step, run);
    return TRUE;
}

/* Slurm writes a zero too where it cannot measure, as on MIG instances, named like 1g.10gb. */
static void find_measured_models(Count *count, const GArray *runs)
{
    g_autoptr(GRegex) mig = g_regex_new("\\dg\\.\\d+gb", G_REGEX_RAW, 0, NULL);
    Run run;
    for (guint i = 0, next_step = 0; i < runs->len; i++)
        if (find_run(count, g_array_index(runs, guint32, i), &next_step, &run) &&
            run.time.used > 0 && !g_hash_table_contains(count->measured_models, run.model) &&
            !g_regex_match(mig, run.model, 0, NULL))
            g_hash_table_add(count->measured_models, (gpointer)run.model);
}

static void drop_doubtful_use(Count *count, Run *run)
{
    gboolean is_measured = !gf_release_before(count->release, GF_RELEASE_LOAD_RECORDED) &&
                           g_hash_table_contains(count->measured_models, run->model);
    gboolean is_unsummed = gf_release_before(count->release, RELEASE_LOADS_SUMMED) &&
                           run->job->gpus > run->job->gpu_nodes;
    count->has_unsummed |= is_measured && is_unsummed;
    if (!is_measured || is_unsummed)
        run->time = (GfGpuTime){.unrecorded = gf_gpu_time_given(run->time)};
}

static void add_to_row(GfHoursRow *row, const Run *run, double stranded)
{
    const GfHistoryJob *job = run->job;
    gf_gpu_time_add(&row->time, run->time, 1);
    row->stranded += stranded;
    row->jobs += run->gpus > 0;
    guint32 wait = job->start - MIN(job->eligible, job->start);
    if (run->gpus > 0 && job->eligible > 0 && job->start == run->from)
        g_array_append_val(row->waits, wait);
}

static guint find_day(const GArray *day_ends, gint64 moment)
{
    guint low = 0, high = day_ends->len - 1;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(day_ends, gint64, middle) > moment)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_to_days(Count *count, const Run *run)
{
    gint64 from = run->from;
    for (guint day = find_day(count->day_ends, from); from < run->to; day++) {
        gint64 to = MIN(g_array_index(count->day_ends, gint64, day), run->to);
        GfHoursRow *row = count->hours->rows[GF_HOURS_BY_DAY]->pdata[day];
        gf_gpu_time_add(&row->time, run->time, (double)(to - from) / (double)(run->to - run->from));
        from = to;
    }
}

static void add_run(Count *count, const Run *run, double stranded)
{
    const GfHistory *history = count->history;
    const char *names[GF_HOURS_BY_WEEK] = {
        [GF_HOURS_BY_ACCOUNT] = history->accounts.names->pdata[run->job->account],
        [GF_HOURS_BY_USER] = history->users.names->pdata[run->job->user],
        [GF_HOURS_BY_PARTITION] = history->partitions.names->pdata[run->job->partition],
        [GF_HOURS_BY_MODEL] = run->model,
    };
    for (GfHoursGroup group = 0; group < GF_HOURS_BY_WEEK; group++) {
        GfHoursRow *row = g_hash_table_lookup(count->rows[group], names[group]);
        if (!row) {
            row = gf_gpu_hours_add_row(count->hours, group, names[group]);
            g_hash_table_insert(count->rows[group], row->name, row);
        }
        add_to_row(row, run, stranded);
    }
    add_to_row(count->hours->total, run, stranded);
    add_to_days(count, run);
}

/* The replay's own days and weeks. */
static void add_periods(Count *count)
{
    const GfLosses *losses = count->hours->losses;
    for (GfBreakdown period = GF_BY_DAY; period <= GF_BY_WEEK; period++) {
        GF_FOREACH (const GfLossRow, lost, losses->rows[period]) {
            GfHoursRow *row = gf_gpu_hours_add_row(
                count->hours, period == GF_BY_DAY ? GF_HOURS_BY_DAY : GF_HOURS_BY_WEEK, lost->name);
            row->stranded = lost->loss.all;
            row->capacity = lost->capacity;
        }
    }
    for (gint64 end = losses->since; end < losses->until;) {
        end = gf_moment_next_day(end);
        g_array_append_val(count->day_ends, end);
    }
}

static void add_up_weeks(Count *count)
{
    guint week = 0;
    GF_FOREACH (const GfHoursRow, day, count->hours->rows[GF_HOURS_BY_DAY]) {
        GfHoursRow *row = count->hours->rows[GF_HOURS_BY_WEEK]->pdata[week];
        gf_gpu_time_add(&row->time, day->time, 1);
        gint64 end = g_array_index(count->day_ends, gint64, day_index);
        week += gf_moment_week(end) == end;
    }
}

static int compare_rows(gconstpointer first, gconstpointer second)
{
    const GfHoursRow *a = *(const GfHoursRow *const *)first,
                     *b = *(const GfHoursRow *const *)second;
    double more = gf_gpu_time_given(b->time) - gf_gpu_time_given(a->time);
    return (more > 0) - (more < 0);
}

static int compare_waits(gconstpointer a, gconstpointer b)
{
    return compare(*(const guint32 *)a, *(const guint32 *)b);
}

static void finish_rows(GfGpuHours *hours)
{
    double blameless = hours->losses->stranded.all - hours->total->stranded;
    hours->total->stranded = hours->losses->stranded.all;
    hours->total->capacity = hours->losses->capacity;
    g_array_sort(hours->total->waits, compare_waits);
    for (GfHoursGroup group = 0; group < GF_HOURS_BY_WEEK; group++) {
        g_ptr_array_sort(hours->rows[group], compare_rows);
        GF_FOREACH (GfHoursRow, row, hours->rows[group])
            g_array_sort(row->waits, compare_waits);
        if (blameless >= 1)
            gf_gpu_hours_add_row(hours, group, NULL)->stranded = blameless;
    }
}

static void add_caveats(const Count *count)
{
    GfGpuTime time = count->hours->total->time;
    GPtrArray *caveats = count->hours->caveats;
    if (count->has_unsummed)
        gf_strings_add_once(caveats,
                            "before 24.05.1 Slurm records only one of a process's GPUs, so "
                            "the use of jobs with several GPUs on a node is not known");
    else if (gf_gpu_time_is_unknown(time))
        gf_strings_add_once(
            caveats,
            "to record use, Slurm must be 23.02.6 or later, with "
            "AccountingStorageTRES=gres/gpu and JobAcctGatherType=jobacct_gather/cgroup in "
            "slurm.conf, and AutoDetect=nvml or rsmi in gres.conf; saved output of sacct "
            "needs steps (no -X) and the column TRESUsageInTot");
    if (time.used + time.idle > 0)
        gf_strings_add_once(caveats,
                            "Slurm keeps only each step's peak load, so real use is likely lower; "
                            "but it sees no work inside Docker containers, which counts as idle");
}

GfGpuHours *gf_gpu_hours_count(const GfLosses *losses, GfRelease release)
{
    g_autoptr(GHashTable) measured_models = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) day_ends = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) runs = gf_replay_list_runs(losses);
    Count count = {gf_gpu_hours_new(losses), losses->history, release,
                   .measured_models = measured_models, .day_ends = day_ends};
    for (GfHoursGroup group = 0; group < GF_HOURS_BY_WEEK; group++)
        count.rows[group] = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_sort(count.history->steps, compare_steps);
    find_measured_models(&count, runs);
    add_periods(&count);

    Run run;
    for (guint i = 0, next_step = 0; i < runs->len; i++) {
        guint32 position = g_array_index(runs, guint32, i);
        double stranded = losses->outcomes[position].loss.all;
        if (!find_run(&count, position, &next_step, &run) || (run.gpus <= 0 && stranded <= 0))
            continue;
        drop_doubtful_use(&count, &run);
        add_run(&count, &run, stranded);
    }
    add_up_weeks(&count);
    finish_rows(count.hours);
    add_caveats(&count);
    for (GfHoursGroup group = 0; group < GF_HOURS_BY_WEEK; group++)
        g_hash_table_unref(count.rows[group]);
    return count.hours;
}
