/* From the pools' and the jobs' outcomes to the figures of each partition. */
#include "history/replay.h"

#include "history/replay-queue.h"

#define MINUTE 60

typedef struct {
    GfLosses *losses;
    GHashTable *by_name;
} Figures;

static GfPartitionFigures *add_figures(Figures *all, const char *name)
{
    GfPartitionFigures *figures = g_hash_table_lookup(all->by_name, name);
    if (figures)
        return figures;
    figures = g_new0(GfPartitionFigures, 1);
    figures->name = *name ? g_strdup(name) : NULL;
    g_ptr_array_add(all->losses->figures, figures);
    g_hash_table_insert(all->by_name, (gpointer)name, figures);
    return figures;
}

static void add_pool(GfPartitionFigures *figures, const GfPool *pool)
{
    figures->in_use += pool->seconds_in_use;
    figures->stranded += pool->seconds_stranded;
    figures->recoverable += pool->seconds_recoverable;
    figures->unmeasured += pool->seconds_unmeasured;
    figures->overlaps |= pool->partitions->len > 1;
}

/* NULL if the job's partition has no node with GPUs, or could be any of several. */
static GfPartitionFigures *find_figures(const Figures *all, const GfHistoryJob *job)
{
    const GfLosses *losses = all->losses;
    const GfPartitionFigures *only = losses->figures->len == 1 ? losses->figures->pdata[0] : NULL;
    if (only && (job->partition == 0 || !only->name))
        return losses->figures->pdata[0];
    return g_hash_table_lookup(all->by_name,
                               losses->history->partitions.names->pdata[job->partition]);
}

/*
 * Where two jobs divide a core evenly, the time that a job spends computing doubles. The job may
 * run up to its limit another time, so that counts, and not how long it took.
 */
static gint64 find_grace(const GfHistoryJob *job, const GfJobOutcome *outcome)
{
    if (job->limit == 0)
        return GF_UNKNOWN;
    double use = outcome->cpus_used < 0 ? 1 : MIN((double)outcome->cpus_used / job->cpus, 1);
    return job->limit == GF_UNLIMITED ? 0 : gf_divide_up((gint64)(job->limit * use), MINUTE);
}

static void add_job(GfPartitionFigures *figures, const GfHistoryJob *job,
                    const GfJobOutcome *outcome)
{
    gboolean has_gpus = job->gpus > 0 || job->parts > 0 || job->may_have_parts;
    gint64 grace = find_grace(job, outcome);
    figures->jobs++;
    figures->grace =
        MIN(grace, figures->grace) == GF_UNKNOWN ? GF_UNKNOWN : MAX(grace, figures->grace);
    figures->past_spare += (outcome->would & 1U << GF_WOULD_REFUSE_RESERVE) != 0;
    if (has_gpus) {
        figures->gpu_jobs++;
        figures->over_shares += outcome->is_over_shares;
        figures->by_defaults += outcome->excused;
        figures->defaulted += outcome->is_excused;
        figures->need_defaults += outcome->is_excused && outcome->uses_past_part;
    } else {
        figures->by_no_gpu += outcome->loss.while_waiting + outcome->excused;
        figures->by_no_gpu_cpus += outcome->by_cpus;
    }
    if (outcome->would & 1U << GF_WOULD_STOP_STRANDING) {
        figures->by_lone += outcome->loss.while_waiting;
        figures->lone++;
        figures->lone_needy += outcome->strands_by_use;
        figures->lone_wasteful += outcome->cpus_used >= 0 && !outcome->strands_by_use;
    }
}

static void add_crowded(GfSharingOutcome *sharing, const GfHistoryJob *job,
                        const GfCrowdedJob *crowded)
{
    sharing->jobs++;
    sharing->measured_jobs += crowded->slowdown >= 0;
    sharing->added += crowded->added;
    sharing->unmeasured += crowded->slowdown < 0 ? crowded->added : 0;
    sharing->slowed_away += crowded->lost;
    sharing->slowed += crowded->slowdown > GF_SLOWED;
    sharing->timed_out += job->timed_out;
    if (!gf_crowded_job_is_cut_short(crowded, job))
        return;
    sharing->cut_short++;
    sharing->in_cut_short += (double)job->gpus * (job->end - job->start);
    /* Enough to take twice as long. */
    sharing->grace =
        MAX(sharing->grace, gf_divide_up(job->limit ? job->limit : job->end - job->start, MINUTE));
}

void gf_replay_sum_partitions(GfLosses *losses, const GPtrArray *pools)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Figures all = {losses, by_name};
    GF_FOREACH (const GfPool, pool, pools) {
        if (pool->partitions->len == 0)
            add_pool(add_figures(&all, ""), pool);
        GF_FOREACH (const char, name, pool->partitions)
            add_pool(add_figures(&all, name), pool);
    }
    const GArray *jobs = losses->history->jobs;
    for (guint i = 0; i < jobs->len; i++) {
        const GfHistoryJob *job = &g_array_index(jobs, GfHistoryJob, i);
        GfPartitionFigures *figures = losses->outcomes[i].has_run ? find_figures(&all, job) : NULL;
        if (figures)
            add_job(figures, job, &losses->outcomes[i]);
    }
    for (guint i = 0; i < losses->crowded->len; i++) {
        const GfCrowdedJob *crowded = &g_array_index(losses->crowded, GfCrowdedJob, i);
        const GfHistoryJob *job = &g_array_index(jobs, GfHistoryJob, crowded->position);
        GfPartitionFigures *figures = find_figures(&all, job);
        add_crowded(&losses->sharing, job, crowded);
        if (figures)
            add_crowded(&figures->sharing, job, crowded);
    }
}
