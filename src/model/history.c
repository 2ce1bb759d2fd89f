#include "model/history.h"

#include "base/text.h"

static const char *const flaw_words[GF_FLAW_COUNT] = {
    [GF_FLAW_FIELDS] = "with too few or too many fields",
    [GF_FLAW_CUT] = "with a field cut short, as sacct does without --parsable2",
    [GF_FLAW_ID] = "with no job number",
    [GF_FLAW_TIME] = "with a time that is not like 2026-03-01T14:30:00, or an end before the start",
    [GF_FLAW_TRES] = "with an AllocTRES that is not like cpu=4,mem=8G",
    [GF_FLAW_REQUEST] = "with a ReqTRES that is not like cpu=4,mem=8G",
    [GF_FLAW_NODES] = "with a NodeList that is no host list",
};

guint32 gf_names_find(const GfNames *names, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(names->positions, name));
}

guint32 gf_names_add(GfNames *names, const char *name)
{
    guint32 position = gf_names_find(names, name);
    if (position > 0 || !*name)
        return position;
    char *copy = g_strdup(name);
    g_hash_table_insert(names->positions, copy, GUINT_TO_POINTER(names->names->len));
    g_ptr_array_add(names->names, copy);
    return names->names->len - 1;
}

static GfNames names_new(void)
{
    GfNames names = {gf_strings_new(), g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(names.names, g_strdup(""));
    return names;
}

static void names_clear(GfNames *names)
{
    g_hash_table_unref(names->positions);
    g_ptr_array_unref(names->names);
}

gint64 gf_read_count_left_out(const GfReadCount *count)
{
    gint64 lines = 0;
    for (GfFlaw flaw = GF_FLAW_NONE + 1; flaw < GF_FLAW_COUNT; flaw++)
        lines += count->left_out[flaw];
    return lines;
}

char *gf_read_count_describe(const GfReadCount *count)
{
    gint64 lines = gf_read_count_left_out(count);
    g_autoptr(GPtrArray) kinds = gf_strings_new();
    for (GfFlaw flaw = GF_FLAW_NONE + 1; flaw < GF_FLAW_COUNT; flaw++)
        if (count->left_out[flaw] > 0)
            g_ptr_array_add(kinds, g_strdup_printf("%" PRId64 " %s (first: line %" PRId64 ")",
                                                   count->left_out[flaw], flaw_words[flaw],
                                                   count->first_left_out[flaw]));
    g_autofree char *list = gf_strings_join(kinds, "; ");
    return lines ? g_strdup_printf("%" PRId64 " line%s left out: %s", lines, gf_plural(lines), list)
                 : NULL;
}

GfHistory *gf_history_new(void)
{
    GfHistory *history = g_new0(GfHistory, 1);
    history->node_names = names_new();
    history->users = names_new();
    history->accounts = names_new();
    history->models = names_new();
    history->partitions = names_new();
    history->unknown_nodes = names_new();
    history->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(GfHistoryNode)), 1);
    history->handouts = g_array_new(FALSE, TRUE, sizeof(GfHandout));
    history->shares = g_array_new(FALSE, FALSE, sizeof(GfShareCount));
    history->jobs = g_array_new(FALSE, FALSE, sizeof(GfHistoryJob));
    history->places = g_array_new(FALSE, FALSE, sizeof(guint32));
    history->steps = g_array_new(FALSE, FALSE, sizeof(GfHistoryStep));
    history->uses = g_array_new(FALSE, FALSE, sizeof(GfStepUse));
    history->first = G_MAXINT64;
    history->caveats = gf_strings_new();
    return history;
}

void gf_history_free(GfHistory *history)
{
    if (!history)
        return;
    names_clear(&history->node_names);
    names_clear(&history->users);
    names_clear(&history->accounts);
    names_clear(&history->models);
    names_clear(&history->partitions);
    names_clear(&history->unknown_nodes);
    g_array_unref(history->nodes);
    g_array_unref(history->handouts);
    g_array_unref(history->shares);
    g_array_unref(history->jobs);
    g_array_unref(history->places);
    g_array_unref(history->steps);
    g_array_unref(history->uses);
    g_ptr_array_unref(history->caveats);
    g_free(history);
}

const GfHandout *gf_history_handout(const GfHistory *history, const GfHistoryJob *job)
{
    static const GfHandout nothing = {0};
    const GArray *handouts = history->handouts;
    return job->partition < handouts->len ? &g_array_index(handouts, GfHandout, job->partition)
                                          : &nothing;
}
