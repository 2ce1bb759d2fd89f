#include "setup/lists.h"

#include "base/text.h"
#include "setup/draft.h"

void gf_edits_set_value(GPtrArray *edits, const GfPair *pair, const char *value)
{
    GfSpan span = gf_pair_value_span(pair);
    /* A quote that is never closed is part of the value. */
    const char *quote = span.source->text[span.start] == '"' && *pair->value != '"' ? "\"" : "";
    g_autofree char *text = g_strconcat(quote, value, quote, NULL);
    gf_edits_add(edits, span, text);
}

void gf_edits_drop_items(GPtrArray *edits, const GfConfig *config, const char *key,
                         const char *separator, gboolean (*is_ours)(const char *item))
{
    GF_FOREACH (const GfStatement, statement, config->files[GF_ROLE_SLURM].statements) {
        for (guint i = 0; i < statement->pair_count; i++) {
            const GfPair *pair = &statement->pairs[i];
            if (!g_str_equal(pair->key, key))
                continue;
            g_autoptr(GPtrArray) items = gf_text_words(pair->value, separator);
            g_autoptr(GPtrArray) others = g_ptr_array_new();
            GF_FOREACH (char, item, items)
                if (!is_ours(item))
                    g_ptr_array_add(others, item);
            g_autofree char *value = gf_strings_join(others, separator);
            if (others->len < items->len && *value)
                gf_edits_set_value(edits, pair, value);
            else if (others->len < items->len)
                gf_edits_drop(edits, pair->span);
        }
    }
}
