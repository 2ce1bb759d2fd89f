#include "rules/config/recount.h"

#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

typedef struct {
    const GfNodeSpec *spec;
    GHashTable *gres_of; /* node -> its new value */
    GPtrArray *findings;
} Plan;

struct GfRecount {
    GPtrArray *plans;
    GHashTable *plan_of; /* by spec */
};

static void plan_free(gpointer data)
{
    Plan *plan = data;
    g_hash_table_unref(plan->gres_of);
    g_ptr_array_unref(plan->findings);
    g_free(plan);
}

GfRecount *gf_recount_new(void)
{
    GfRecount *recount = g_new(GfRecount, 1);
    *recount = (GfRecount){g_ptr_array_new_with_free_func(plan_free), g_hash_table_new(NULL, NULL)};
    return recount;
}

void gf_recount_free(GfRecount *recount)
{
    if (!recount)
        return;
    g_ptr_array_unref(recount->plans);
    g_hash_table_unref(recount->plan_of);
    g_free(recount);
}

char *gf_recount_raise(const char *gres, const char *type, gint64 count)
{
    g_autoptr(GPtrArray) words = gf_text_words(gres, ",");
    GF_FOREACH (char, word, words) {
        g_autoptr(GPtrArray) items = gf_gres_items(word);
        GfGres *item = items->len == 1 ? items->pdata[0] : NULL;
        if (!item || !g_str_equal(item->name, "gpu") ||
            g_ascii_strcasecmp(item->type ? item->type : "", type ? type : "") != 0)
            continue;
        item->count += count;
        g_free(word);
        words->pdata[word_index] = gf_gres_format(items);
        return gf_strings_join(words, ",");
    }
    g_ptr_array_add(words,
                    g_strdup_printf("gpu%s%s:%" PRId64, type ? ":" : "", type ? type : "", count));
    return gf_strings_join(words, ",");
}

void gf_recount_plan(GfRecount *recount, const GfNodeSpec *spec, const char *node, const char *gres,
                     GfFinding *finding)
{
    Plan *plan = g_hash_table_lookup(recount->plan_of, spec);
    if (!plan) {
        plan = g_new(Plan, 1);
        *plan = (Plan){spec, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                       g_ptr_array_new()};
        g_ptr_array_add(recount->plans, plan);
        g_hash_table_insert(recount->plan_of, (gpointer)spec, plan);
    }
    g_hash_table_insert(plan->gres_of, (gpointer)node, g_strdup(gres));
    if (!g_ptr_array_find(plan->findings, finding, NULL))
        g_ptr_array_add(plan->findings, finding);
}

/* NodeAddr and its kin list an entry for each node, in the order of NodeName. */
static char *write_pair(const GfPair *pair, const GPtrArray *positions, guint node_count)
{
    if (!gf_text_list_has("NodeName,NodeHostname,NodeAddr,BcastAddr,Port", pair->key))
        return gf_span_text(pair->span);
    gboolean needs_brackets = g_str_equal(pair->key, "Port") && *pair->value != '[';
    g_autofree char *list = g_strdup_printf(needs_brackets ? "[%s]" : "%s", pair->value);
    g_autoptr(GPtrArray) entries = gf_hostlist_names(list);
    if (entries->len < node_count)
        return gf_span_text(pair->span);

    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < positions->len; i++)
        g_ptr_array_add(chosen, entries->pdata[GPOINTER_TO_UINT(positions->pdata[i])]);
    g_autofree char *folded = gf_hostlist_fold(chosen);
    return g_strconcat(pair->key, "=", folded, NULL);
}

/* `gres` is "" for the nodes that stay as they are. */
static char *write_line(const GfStatement *line, const char *gres, const GPtrArray *positions,
                        guint node_count)
{
    g_autoptr(GPtrArray) words = gf_strings_new();
    for (guint i = 0; i < line->pair_count; i++)
        if (!*gres || !g_str_equal(line->pairs[i].key, "Gres"))
            g_ptr_array_add(words, write_pair(&line->pairs[i], positions, node_count));
    if (*gres)
        g_ptr_array_add(words, g_strconcat("Gres=", gres, NULL));
    return gf_strings_join(words, " ");
}

static char *write_edit(const Plan *plan, GfSpan *span)
{
    const GfStatement *line = plan->spec->statement;
    g_autoptr(GPtrArray) names = gf_hostlist_names(line->pairs[0].value);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GHashTable) positions_of = gf_multimap_new();
    GF_FOREACH (const char, name, names) {
        const char *planned = g_hash_table_lookup(plan->gres_of, name);
        const char *value = planned ? planned : "";
        if (gf_multimap_add(positions_of, value, GUINT_TO_POINTER(name_index)))
            g_ptr_array_add(values, (gpointer)value);
    }

    const GfPair *own = gf_statement_find(line, "Gres");
    *span = (GfSpan){line->span.source, line->pairs[0].span.start,
                     line->pairs[line->pair_count - 1].span.end};
    if (values->len == 1 && own) {
        *span = gf_pair_value_span(own);
        return g_strdup(values->pdata[0]);
    }
    if (values->len == 1) {
        span->start = span->end;
        return g_strconcat(" Gres=", (char *)values->pdata[0], NULL);
    }
    g_autoptr(GPtrArray) lines = gf_strings_new();
    GF_FOREACH (const char, value, values)
        g_ptr_array_add(
            lines, write_line(line, value, g_hash_table_lookup(positions_of, value), names->len));
    return gf_strings_join(lines, gf_source_newline(span->source));
}

void gf_recount_finish(const GfRecount *recount)
{
    GF_FOREACH (const Plan, plan, recount->plans) {
        GfSpan span;
        g_autofree char *text = write_edit(plan, &span);
        GF_FOREACH (GfFinding, finding, plan->findings)
            gf_finding_edit(finding, span, text);
    }
}
