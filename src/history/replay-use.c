/* From steps' records to the CPUs and memory that each job used in the time looked at. */
#include "history/replay.h"

/* A job's use is known if its steps without a record are this short a part of its time. */
#define MAX_UNRECORDED 0.01

static int compare_run(const GfStepUse *step, guint32 id, guint32 task, guint32 start)
{
    const guint32 own[] = {step->id, step->task, step->job_start}, other[] = {id, task, start};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i] != other[i])
            return own[i] < other[i] ? -1 : 1;
    return 0;
}

/* By run and start. Of a step's several records, the one that saw most of it comes first. */
static int compare_steps(gconstpointer first, gconstpointer second)
{
    const GfStepUse *a = first, *b = second;
    int order = compare_run(a, b->id, b->task, b->job_start);
    if (order != 0)
        return order;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    return (a->cpus < b->cpus) - (a->cpus > b->cpus);
}

/* The memory of steps that run at the same time adds up. Each counts with its peak throughout. */
typedef struct {
    GSequence *running; /* GfStepUse, by end */
    gint64 now, most;
} Peak;

static int compare_ends(gconstpointer first, gconstpointer second, G_GNUC_UNUSED gpointer data)
{
    const GfStepUse *a = first, *b = second;
    return (a->end > b->end) - (a->end < b->end);
}

static void add_to_peak(Peak *peak, GfStepUse *step)
{
    while (!g_sequence_is_empty(peak->running)) {
        GSequenceIter *first = g_sequence_get_begin_iter(peak->running);
        const GfStepUse *earlier = g_sequence_get(first);
        if (earlier->end > step->start)
            break;
        peak->now -= earlier->memory;
        g_sequence_remove(first);
    }
    g_sequence_insert_sorted(peak->running, step, compare_ends, NULL);
    peak->now += step->memory;
    peak->most = MAX(peak->most, peak->now);
}

/* From the job's steps, which are at `*next` or later. */
static void measure(GfLosses *losses, guint32 position, guint *next, GSequence *running)
{
    const GArray *steps = losses->history->uses;
    const GfHistoryJob *job = &g_array_index(losses->history->jobs, GfHistoryJob, position);
    gint64 from = MAX(job->start, losses->since), to = MIN(job->end, losses->until);
    double cpu_seconds = 0, unrecorded = 0;
    gboolean has_record = FALSE;
    Peak peak = {running, 0, 0};
    for (const GfStepUse *last = NULL; *next < steps->len; (*next)++) {
        GfStepUse *step = &g_array_index(steps, GfStepUse, *next);
        int order = compare_run(step, job->id, job->task, job->start);
        if (order > 0)
            break;
        gint64 seconds = MIN(MAX(step->end, (gint64)step->start + 1), to) - MAX(step->start, from);
        if (order < 0 || seconds <= 0 || (last && last->name == step->name))
            continue;
        last = step;
        has_record |= step->cpus >= 0;
        if (step->cpus >= 0)
            cpu_seconds += (double)step->cpus * (double)seconds;
        else
            unrecorded += (double)seconds;
        add_to_peak(&peak, step);
    }
    g_sequence_remove_range(g_sequence_get_begin_iter(running), g_sequence_get_end_iter(running));

    GfJobOutcome *outcome = &losses->outcomes[position];
    gboolean is_known = has_record && unrecorded <= MAX_UNRECORDED * (double)(to - from);
    outcome->cpus_used =
        (float)(is_known ? MIN(cpu_seconds / (double)(to - from), G_MAXUINT32) : GF_UNKNOWN);
    outcome->memory_used = is_known ? (guint32)MIN(peak.most, G_MAXUINT32) : 0;
    losses->has_use |= is_known;
}

void gf_replay_measure_use(GfLosses *losses, const GArray *runs)
{
    for (guint i = 0; i < losses->history->jobs->len; i++)
        losses->outcomes[i].cpus_used = GF_UNKNOWN;
    g_array_sort(losses->history->uses, compare_steps);
    GSequence *running = g_sequence_new(NULL);
    for (guint i = 0, next = 0; i < runs->len && next < losses->history->uses->len; i++)
        measure(losses, g_array_index(runs, guint32, i), &next, running);
    g_sequence_free(running);
}
