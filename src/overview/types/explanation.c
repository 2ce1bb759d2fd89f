#include "overview/types/explanation.h"

#include "base/numbers.h"
#include "model/gres.h"

#define MAX_JOBS_NAMED 3

static void shortage_free(gpointer data)
{
    GfShortage *shortage = data;
    g_free(shortage->resource);
    g_ptr_array_unref(shortage->nodes);
    g_ptr_array_unref(shortage->jobs);
    g_free(shortage);
}

static void alternative_free(gpointer data)
{
    GfAlternative *alternative = data;
    g_ptr_array_unref(alternative->options);
    g_ptr_array_unref(alternative->changes);
    g_free(alternative->nodes);
    g_free(alternative);
}

GfExplanation *gf_explanation_new(const GfQueuedJob *job)
{
    GfExplanation *explanation = g_new0(GfExplanation, 1);
    explanation->job = job;
    explanation->blocking_jobs = gf_numbers_new();
    explanation->shortages = g_ptr_array_new_with_free_func(shortage_free);
    explanation->alternatives = g_ptr_array_new_with_free_func(alternative_free);
    explanation->notes = gf_strings_new();
    return explanation;
}

void gf_explanation_free(GfExplanation *explanation)
{
    if (!explanation)
        return;
    g_free(explanation->reason);
    g_array_unref(explanation->blocking_jobs);
    g_ptr_array_unref(explanation->shortages);
    g_ptr_array_unref(explanation->alternatives);
    g_ptr_array_unref(explanation->notes);
    g_free(explanation);
}

GfShortage *gf_explanation_add_shortage(GfExplanation *explanation, const char *resource)
{
    GfShortage *shortage = g_new(GfShortage, 1);
    *shortage = (GfShortage){g_strdup(resource), G_MAXINT64,        0,
                             g_ptr_array_new(),  g_ptr_array_new(), FALSE};
    g_ptr_array_add(explanation->shortages, shortage);
    return shortage;
}

GfAlternative *gf_explanation_add_alternative(GfExplanation *explanation)
{
    GfAlternative *alternative = g_new(GfAlternative, 1);
    *alternative = (GfAlternative){gf_strings_new(), gf_strings_new(), NULL, 0};
    g_ptr_array_add(explanation->alternatives, alternative);
    return alternative;
}

char *gf_shortage_name(const GfShortage *shortage)
{
    static const char *const words[][2] = {
        {"cpus", "CPUs"},
        {"whole_node", "CPUs of a whole node"},
        {"gpu", "GPUs"},
        {"shard", "shards of one GPU"},
        {"mps", "MPS of one GPU"},
        {GF_SPARE_CPUS, "CPUs beyond its GPUs' share"},
        {GF_SPARE_MEMORY, "memory beyond its GPUs' share"},
    };
    g_auto(GStrv) parts = g_strsplit(shortage->resource, ":", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_strcmp0(parts[0], words[i][0]) == 0)
            return parts[1] ? g_strjoin(" ", parts[1], words[i][1], NULL) : g_strdup(words[i][1]);
    return g_strdup(shortage->resource);
}

char *gf_shortage_amount(const GfShortage *shortage, gint64 amount)
{
    if (g_str_equal(shortage->resource, "memory") ||
        g_str_equal(shortage->resource, GF_SPARE_MEMORY))
        return gf_memory_format(amount);
    return g_strdup_printf("%" PRId64, amount);
}

char *gf_shortage_list_jobs(const GfShortage *shortage)
{
    g_autoptr(GPtrArray) jobs = gf_strings_new();
    GF_FOREACH (const GfJob, job, shortage->jobs)
        g_ptr_array_add(jobs, g_strdup_printf("%" PRId64 " (%s)", job->id, job->user));
    return gf_strings_summarize(jobs, MAX_JOBS_NAMED);
}
