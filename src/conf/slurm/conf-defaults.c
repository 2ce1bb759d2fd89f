#include "conf/slurm/conf-defaults.h"

GHashTable *gf_defaults_new(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

gboolean gf_statement_is(const GfStatement *statement, const char *key)
{
    return statement->pair_count > 0 && g_str_equal(statement->pairs[0].key, key);
}

gboolean gf_defaults_absorb(GHashTable *defaults, const GfStatement *statement)
{
    if (g_ascii_strcasecmp(statement->pairs[0].value, "DEFAULT") != 0)
        return FALSE;
    for (guint i = 1; i < statement->pair_count; i++) {
        const GfPair *pair = &statement->pairs[i];
        if (!pair->refused)
            g_hash_table_insert(defaults, (gpointer)pair->key, (gpointer)pair);
    }
    return TRUE;
}

gboolean gf_defaults_passes_over(const GfStatement *statement, const GfPair *pair)
{
    return g_str_equal(pair->key, "SelectTypeParameters") &&
           g_ascii_strcasecmp(statement->pairs[0].value, "DEFAULT") == 0;
}

const GfPair *gf_defaults_find(GHashTable *defaults, const GfStatement *statement, const char *key)
{
    const GfPair *own = gf_statement_find(statement, key);
    return own ? own : g_hash_table_lookup(defaults, key);
}

GPtrArray *gf_defaults_list(GHashTable *defaults)
{
    GPtrArray *pairs = g_hash_table_size(defaults) > 0 ? g_ptr_array_new() : NULL;
    GHashTableIter each;
    gpointer pair;
    g_hash_table_iter_init(&each, defaults);
    while (g_hash_table_iter_next(&each, NULL, &pair))
        g_ptr_array_add(pairs, pair);
    return pairs;
}
