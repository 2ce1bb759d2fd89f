#include "history/replay-queue.h"

#include "base/text.h"
#include "policy/share.h"

static GPtrArray *list_partitions(const GfHistory *history, guint32 position)
{
    return gf_text_words(history->partitions.names->pdata[position], ",");
}

static void pool_free(gpointer pool)
{
    g_ptr_array_unref(((GfPool *)pool)->partitions);
    g_free(pool);
}

GfLines *gf_lines_new(const GfHistory *history, const GfSettings *settings)
{
    GfLines *lines = g_new0(GfLines, 1);
    lines->history = history;
    lines->settings = settings;
    lines->pool_of = g_new0(GfPool *, history->partitions.names->len);
    lines->line_of = g_new0(GfLine *, history->partitions.names->len);
    lines->pools = g_ptr_array_new_with_free_func(pool_free);
    lines->mixed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 1; i < history->nodes->len; i++) {
        const GfHistoryNode *node = &g_array_index(history->nodes, GfHistoryNode, i);
        g_autoptr(GPtrArray) partitions = list_partitions(history, node->partitions);
        if (node->gpus == 0) {
            GF_FOREACH (const char, name, partitions)
                g_hash_table_add(lines->mixed, g_strdup(name));
        } else if (!lines->pool_of[node->partitions]) {
            GfPool *pool = lines->pool_of[node->partitions] = g_new0(GfPool, 1);
            pool->partitions = g_steal_pointer(&partitions);
            g_ptr_array_add(lines->pools, pool);
        }
    }
    return lines;
}

void gf_lines_free(GfLines *lines)
{
    if (!lines)
        return;
    for (guint i = 0; i < lines->history->partitions.names->len; i++) {
        if (lines->line_of[i])
            g_ptr_array_unref(lines->line_of[i]->pools);
        g_free(lines->line_of[i]);
    }
    g_free(lines->line_of);
    g_free(lines->pool_of);
    g_ptr_array_unref(lines->pools);
    g_hash_table_unref(lines->mixed);
    g_free(lines);
}

/* Partitions that are not known may be any. */
static gboolean overlap(const GPtrArray *some, const GPtrArray *others)
{
    GF_FOREACH (const char, name, some)
        if (gf_strings_contain(others, name))
            return TRUE;
    return some->len == 0 || others->len == 0;
}

GfLine *gf_lines_find(GfLines *lines, const GfHistoryJob *job)
{
    if (lines->line_of[job->partition])
        return lines->line_of[job->partition];
    g_autoptr(GPtrArray) partitions = list_partitions(lines->history, job->partition);
    GfLine *line = lines->line_of[job->partition] = g_new0(GfLine, 1);
    line->pools = g_ptr_array_new();
    GF_FOREACH (GfPool, pool, lines->pools)
        if (overlap(partitions, pool->partitions))
            g_ptr_array_add(line->pools, pool);
    /* Only a job that ran is judged, and it ran in one partition. */
    line->share = gf_share_in(lines->settings, partitions->len == 1 ? partitions->pdata[0] : NULL,
                              &gf_history_handout(lines->history, job)->defaults)
                      .share;
    line->has_only_gpu_nodes =
        line->pools->len > 0 && (partitions->len > 0 || g_hash_table_size(lines->mixed) == 0);
    GF_FOREACH (const char, name, partitions)
        line->has_only_gpu_nodes &= !g_hash_table_contains(lines->mixed, name);
    return line;
}

gint64 gf_pool_waited(const GfPool *pool, gint64 now)
{
    return pool->waited + (pool->lines > 0 ? now - pool->waiting_since : 0);
}

void gf_lines_change(GfLines *lines, const GfHistoryJob *job, int change, gint64 now)
{
    GfLine *line = gf_lines_find(lines, job);
    line->jobs += change;
    lines->has_strays |= line->pools->len == 0;
    if (line->jobs != (change > 0))
        return;
    GF_FOREACH (GfPool, pool, line->pools) {
        pool->waited = gf_pool_waited(pool, now);
        pool->waiting_since = now;
        pool->lines += change;
        if (pool->lines == (change > 0))
            lines->stranded_while_waiting += change * pool->stranded;
    }
}

void gf_lines_strand(GfLines *lines, GfPool *pool, gint64 more_gpus)
{
    pool->stranded += more_gpus;
    if (pool->lines > 0)
        lines->stranded_while_waiting += more_gpus;
}
