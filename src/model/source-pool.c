#include "model/source-pool.h"

#include <string.h>

GHashTable *gf_source_pool_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, gf_source_free);
}

char *gf_source_digest(const GfSource *source)
{
    const char *const fields[] = {
        gf_role_names[source->role],
        source->path,
        source->included_by,
        source->included_as,
        source->failure,
        source->denied ? "" : NULL,
        source->text,
    };
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_checksum_update(sum, (const guchar *)(fields[i] ? "+" : "-"), 1);
        if (fields[i])
            g_checksum_update(sum, (const guchar *)fields[i], (gssize)strlen(fields[i]) + 1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

void gf_source_pool_share(GHashTable *pool, GfSnapshot *snapshot)
{
    g_ptr_array_set_free_func(snapshot->sources, NULL);
    snapshot->pool = g_hash_table_ref(pool);
    GF_FOREACH (GfSource, source, snapshot->sources) {
        g_autofree char *digest = gf_source_digest(source);
        GfSource *twin = g_hash_table_lookup(pool, digest);
        if (twin) {
            snapshot->sources->pdata[source_index] = twin;
            gf_source_free(source);
        } else {
            g_hash_table_insert(pool, g_steal_pointer(&digest), source);
        }
    }
}
