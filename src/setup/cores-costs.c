#include "setup/cores-costs.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"
#include "setup/parts.h"

#define MAX_NAMED 10

static gboolean is_in(const GfJob *job, const GfPartition *partition)
{
    g_autoptr(GPtrArray) names = gf_text_words(job->partition, ",");
    return gf_strings_contain(names, partition->name);
}

static void note_grace(GfPlan *plan, const GfPartition *partition)
{
    const GfTimeLimits *times = &partition->times;
    if (times->grace == GF_UNLIMITED) {
        gf_plan_note(plan, "With OverTimeLimit=UNLIMITED, no job of %s is ended at its time limit.",
                     partition->name);
        return;
    }
    if (times->grace > 0)
        gf_plan_note(plan,
                     "Every job of %s, slowed or not, may run %" PRId64
                     " minute%s past its time limit; --grace sets that.",
                     partition->name, times->grace, gf_plural(times->grace));
    if (times->grace < times->longest)
        gf_plan_note(plan,
                     "%s job whose limit is above %" PRId64
                     " minute%s can be killed for being slowed twofold.",
                     times->longest == GF_UNLIMITED ? "There is no MaxTime, so a" : "A",
                     times->grace, gf_plural(times->grace));
}

static void note_memory(GfPlan *plan, const GfPartition *partition)
{
    const GfJobDefaults *defaults = &partition->defaults;
    gboolean runs_out = FALSE;
    GF_FOREACH (const GfNode, node, partition->nodes)
        runs_out |= defaults->memory_per_cpu >
                    node->spec->usable_memory / MAX(2 * node->spec->usable_cpus, 1);
    if (defaults->memory_per_gpu == 0 && (runs_out || partition->gives_all_memory))
        gf_plan_note(plan, "A job without --mem gets %s, so less is won: set DefMemPerGPU.",
                     runs_out ? "so much memory that it runs out before the cores"
                              : "all of a node's memory");
}

/* Slurm decides at a job's start whether it shares, and never puts the two kinds on one node. */
static void note_running_jobs(GfPlan *plan, const GfPartition *partition)
{
    const GfCluster *cluster = plan->snapshot->cluster;
    const char *fact =
        "A node takes no new job until all that started before the change have ended";
    if (!cluster || cluster->jobs_hidden) {
        gf_plan_note(plan, "%s.", fact);
        return;
    }
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    gint64 busy = 0, last = 0;
    GF_FOREACH (const GfNode, node, partition->nodes) {
        const GPtrArray *jobs_on_node = gf_cluster_jobs_on_node(index, node->name);
        busy += jobs_on_node->len > 0;
        GF_FOREACH (const GfJobOnNode, held, jobs_on_node)
            last = MAX(last, held->job->ends == GF_UNKNOWN ? G_MAXINT64 : held->job->ends);
    }
    if (busy == 0)
        return;
    g_autofree char *span =
        last == G_MAXINT64 ? NULL : gf_seconds_describe(MAX(last - gf_now(), 0));
    gf_plan_note(plan, "%s.", fact);
    gf_plan_note(plan, "That holds for %" PRId64 " of %u node%s now, %s%s.", busy,
                 partition->nodes->len, gf_plural(partition->nodes->len),
                 span ? "whose last job reaches its limit in " : "and some job has no known end",
                 span ? span : "");
}

void gf_cores_note_costs(GfPlan *plan, const GfPartition *partition, gboolean is_new)
{
    gf_plan_note(plan,
                 "A core of %s can go to two jobs, which slow each other if both use it. GPUs and "
                 "memory are not shared.",
                 partition->name);
    note_grace(plan, partition);
    note_memory(plan, partition);
    if (is_new)
        note_running_jobs(plan, partition);
    gf_plan_note(plan,
                 "Later, `gpufence stranded --since 7d` shows what was won and who was slowed.");
}

static char *name_jobs(GArray *jobs, const char *outcome)
{
    if (jobs->len == 0)
        return NULL;
    gf_numbers_sort(jobs);
    g_autofree char *list = gf_numbers_summarize(jobs, MAX_NAMED);
    return g_strdup_printf("job%s %s %s", gf_plural(jobs->len), list, outcome);
}

static gboolean is_overdue(const GfJob *job, gint64 minutes)
{
    return job->ends != GF_UNKNOWN && job->ends + minutes * 60 <= gf_now();
}

char *gf_cores_find_overdue(const GfPlan *plan, const GfPartition *partition, gint64 minutes)
{
    const GfCluster *cluster = plan->snapshot->cluster;
    if (!cluster)
        return NULL;
    g_autoptr(GArray) jobs = gf_numbers_new();
    GF_FOREACH (const GfJob, job, cluster->jobs)
        if (is_overdue(job, minutes) && is_in(job, partition))
            gf_numbers_add(jobs, job->id);
    return name_jobs(jobs, "would be killed at once");
}

char *gf_cores_find_need_for_grace(const GfPlan *plan, const GfPartition *partition,
                                   gboolean was_sharing)
{
    const GfSnapshot *snapshot = plan->snapshot;
    /* A captured machine has no controller to ask. */
    if (!snapshot->cluster)
        return snapshot->controller_failure ? g_strdup_printf("it is not known which jobs run (%s)",
                                                              snapshot->controller_failure)
                                            : NULL;
    if (snapshot->cluster->jobs_hidden)
        return g_strdup("only root can tell which jobs need it");
    g_autoptr(GArray) jobs = gf_numbers_new();
    GF_FOREACH (const GfJob, job, snapshot->cluster->jobs) {
        gboolean needs = gf_job_is_active(job) ? job->shares_cores || is_overdue(job, 0)
                                               : was_sharing && job->state == GF_JOB_PENDING;
        if (needs && is_in(job, partition))
            gf_numbers_add(jobs, job->id);
    }
    return name_jobs(jobs, "may need it");
}
