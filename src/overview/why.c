#include "overview/why.h"

#include "base/numbers.h"

static void add_notes(GfExplanation *explanation, const GfVacancies *vacancies)
{
    const GfQueueState *queue = vacancies->queue;
    if (vacancies->snapshot->cluster->jobs_hidden)
        gf_strings_add_once(explanation->notes,
                            "PrivateData=jobs hides other users' jobs, so they are not named, and "
                            "one that is ahead in the queue may get the free resources first");
    if (!queue->backfills && queue->competitors->len > 0)
        gf_strings_add_once(explanation->notes, "Slurm does not backfill here, so a smaller job "
                                                "cannot pass those that wait before it");
    if (queue->job->is_heterogeneous)
        gf_strings_add_once(explanation->notes,
                            "this is one component of a heterogeneous job, which starts only when "
                            "all fit; ask about the others as JOB+1, JOB+2 and so on");
}

GfExplanation *gf_why_explain(const GfSnapshot *snapshot, const GfQueueState *queue, gint64 now)
{
    GfExplanation *explanation = gf_explanation_new(queue->job);
    g_autoptr(GfVacancies) vacancies = NULL;
    g_autoptr(GError) error = NULL;
    if (gf_queued_job_is_ready(queue->job) && !snapshot->cluster->has_nodes)
        gf_fail(&error, "PrivateData=nodes or =partitions hides the nodes from this user");
    else if (gf_queued_job_is_ready(queue->job))
        vacancies = gf_vacancies_new(snapshot, queue, now, &error);
    if (error)
        g_ptr_array_add(explanation->notes,
                        g_strconcat("what is short cannot be told: ", error->message, NULL));

    if (vacancies) {
        gf_why_find_shortages(explanation, vacancies);
        explanation->seeks_alternative = !queue->job->is_heterogeneous;
        if (explanation->seeks_alternative)
            gf_why_find_alternatives(explanation, vacancies);
        add_notes(explanation, vacancies);
    } else {
        gf_why_tell_slurms_reason(explanation, now);
    }
    gf_numbers_sort(explanation->blocking_jobs);
    return explanation;
}
