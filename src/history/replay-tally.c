/* From each job's outcome to the tables by partition, user, shape and policy. */
#include "history/replay.h"

#include "base/order.h"

/* In GPU-seconds. Less is what rounding left of a meter's two equal readings. */
#define LEAST_LOSS 1e-3

static void add_job(GfLossRow *row, const GfJobOutcome *outcome)
{
    gf_loss_add(&row->loss, outcome->loss, 1);
    row->jobs++;
}

static GfLossRow *find_row(GfLosses *losses, GHashTable *rows, GfBreakdown breakdown,
                           const char *name)
{
    GfLossRow *row = g_hash_table_lookup(rows, name);
    if (!row) {
        row = gf_losses_add_row(losses, breakdown, g_strdup(name));
        g_hash_table_insert(rows, row->name, row);
    }
    return row;
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const GfLossRow *first = *(const GfLossRow *const *)a, *second = *(const GfLossRow *const *)b;
    return (first->loss.all < second->loss.all) - (first->loss.all > second->loss.all);
}

static gboolean rank_job(guint32 position, gconstpointer data, guint32 *key)
{
    const GfJobOutcome *outcome = (const GfJobOutcome *)data + position;
    *key = G_MAXUINT32 - (guint32)MIN(outcome->loss.all + LEAST_LOSS, G_MAXUINT32);
    return TRUE;
}

void gf_replay_tally(GfLosses *losses, GfLoss blameless)
{
    const GfHistory *history = losses->history;
    g_autoptr(GHashTable) partitions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shapes = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint32 i = 0; i < history->jobs->len; i++) {
        const GfHistoryJob *job = &g_array_index(history->jobs, GfHistoryJob, i);
        GfJobOutcome *outcome = &losses->outcomes[i];
        losses->jobs += outcome->has_run;
        if (outcome->loss.while_waiting < LEAST_LOSS)
            outcome->loss.while_waiting = 0;
        if (outcome->loss.all < LEAST_LOSS)
            outcome->loss.all = 0;
        for (GfWould would = 0; would < GF_WOULD_COUNT; would++)
            if (outcome->would & 1U << would)
                add_job(&losses->would[would], outcome);
        if (outcome->would || outcome->loss.all > 0)
            g_array_append_val(losses->notable, i);
        if (outcome->loss.all <= 0)
            continue;
        g_autofree char *shape = gf_history_job_shape(job, outcome->is_whole_node);
        const char *partition = history->partitions.names->pdata[job->partition];
        add_job(find_row(losses, partitions, GF_BY_PARTITION, partition), outcome);
        add_job(find_row(losses, users, GF_BY_USER, history->users.names->pdata[job->user]),
                outcome);
        add_job(find_row(losses, shapes, GF_BY_SHAPE, shape), outcome);
    }

    for (GfBreakdown breakdown = GF_BY_PARTITION; breakdown < GF_BREAKDOWN_COUNT; breakdown++) {
        if (blameless.all >= LEAST_LOSS)
            gf_losses_add_row(losses, breakdown, NULL)->loss = blameless;
        g_ptr_array_sort(losses->rows[breakdown], compare_rows);
    }
    g_autoptr(GArray) unranked = losses->notable;
    losses->notable = gf_order_by(unranked, rank_job, losses->outcomes);
}
