#include "model/losses.h"

#include "base/text.h"

static void row_free(gpointer row)
{
    g_free(((GfLossRow *)row)->name);
    g_free(row);
}

static void figures_free(gpointer figures)
{
    g_free(((GfPartitionFigures *)figures)->name);
    g_free(figures);
}

GfLosses *gf_losses_new(GfHistory *history)
{
    GfLosses *losses = g_new0(GfLosses, 1);
    losses->history = history;
    for (GfBreakdown breakdown = 0; breakdown < GF_BREAKDOWN_COUNT; breakdown++)
        losses->rows[breakdown] = g_ptr_array_new_with_free_func(row_free);
    losses->outcomes = g_new0(GfJobOutcome, history->jobs->len);
    losses->notable = g_array_new(FALSE, FALSE, sizeof(guint32));
    losses->figures = g_ptr_array_new_with_free_func(figures_free);
    losses->crowded = g_array_new(FALSE, FALSE, sizeof(GfCrowdedJob));
    losses->hurt = g_array_new(FALSE, FALSE, sizeof(guint32));
    return losses;
}

void gf_losses_free(GfLosses *losses)
{
    if (!losses)
        return;
    gf_history_free(losses->history);
    for (GfBreakdown breakdown = 0; breakdown < GF_BREAKDOWN_COUNT; breakdown++)
        g_ptr_array_unref(losses->rows[breakdown]);
    g_free(losses->outcomes);
    g_array_unref(losses->notable);
    g_ptr_array_unref(losses->figures);
    g_array_unref(losses->crowded);
    g_array_unref(losses->hurt);
    gf_advice_free(losses->advice);
    g_free(losses);
}

GfLossRow *gf_losses_add_row(GfLosses *losses, GfBreakdown breakdown, char *name)
{
    GfLossRow *row = g_new0(GfLossRow, 1);
    row->name = name;
    g_ptr_array_add(losses->rows[breakdown], row);
    return row;
}

void gf_loss_add(GfLoss *sum, GfLoss more, double times)
{
    sum->all += more.all * times;
    sum->while_waiting += more.while_waiting * times;
}

char *gf_history_job_shape(const GfHistoryJob *job, gboolean is_whole_node)
{
    gint64 gpus = is_whole_node ? job->asked : gf_divide_up(job->gpus, MAX(job->gpu_nodes, 1));
    gint64 nodes = MAX(job->nodes, 1), cpus = gf_divide_up(job->cpus, nodes);
    if (is_whole_node)
        return g_strdup_printf("%" PRId64 " GPU%s, whole node", gpus, gf_plural(gpus));
    const char *less = job->parts            ? "part of a GPU"
                       : job->may_have_parts ? "no whole GPU"
                                             : "no GPU";
    g_autofree char *devices =
        gpus == 0 ? g_strdup(less) : g_strdup_printf("%" PRId64 " GPU%s", gpus, gf_plural(gpus));
    return g_strdup_printf("%s, %" PRId64 " CPU%s, %" PRId64 "G", devices, cpus, gf_plural(cpus),
                           gf_divide_up(job->memory, nodes * 1024));
}

char *gf_history_job_id(const GfHistoryJob *job)
{
    return job->task == GF_NO_TASK ? g_strdup_printf("%u", job->id)
                                   : g_strdup_printf("%u_%u", job->id, job->task);
}

gboolean gf_crowded_job_is_cut_short(const GfCrowdedJob *crowded, const GfHistoryJob *job)
{
    double slowdown = crowded->slowdown < 0 ? 2 : crowded->slowdown;
    return job->timed_out && slowdown > GF_SLOWED &&
           (job->limit == 0 || (job->end - job->start) / slowdown < job->limit);
}

const char *const gf_action_names[] = {
    [GF_ACTION_NOTHING] = "nothing",
    [GF_ACTION_DEFAULT] = "default",
    [GF_ACTION_WARN] = "warn",
    [GF_ACTION_REJECT] = "reject",
    [GF_ACTION_SHARE_CORES] = "share-cores",
    [GF_ACTION_RESTRICTED_CORES] = "restricted-cores",
    [GF_ACTION_RESERVE] = "reserve",
    [GF_ACTION_UNSHARE_CORES] = "unshare-cores",
};

void gf_advice_free(GfAdvice *advice)
{
    if (!advice)
        return;
    g_free(advice->partition);
    g_free(advice->headline);
    g_free(advice->reason);
    g_free(advice->risk);
    g_ptr_array_unref(advice->commands);
    g_free(advice);
}
