#include "model/answer.h"

#include "base/text.h"
#include "model/source-pool.h"

json_t *gf_answer_to_json(const GfSnapshot *snapshot, const char *known)
{
    json_t *answer = gf_snapshot_to_json(snapshot);
    GF_FOREACH (const GfSource, source, snapshot->sources) {
        g_autofree char *digest = gf_source_digest(source);
        if (gf_text_list_has(known, digest))
            json_array_set_new(json_object_get(answer, "sources"), source_index,
                               json_string(digest));
    }
    return answer;
}

/* Takes the digests out of the answer. The result has the pool's file for each, and else NULL. */
static GPtrArray *take_digests(json_t *answer, GHashTable *pool, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(json_t) sent = json_array();
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(answer, "sources"), i, item) {
        const char *digest = json_string_value(item);
        GfSource *source = digest ? g_hash_table_lookup(pool, digest) : NULL;
        if (digest && !source) {
            gf_fail(error, "it leaves out a file that this machine does not have");
            return NULL;
        }
        g_ptr_array_add(known, source);
        if (!source)
            json_array_append(sent, item);
    }
    json_object_set(answer, "sources", sent);
    return g_steal_pointer(&known);
}

GfSnapshot *gf_answer_parse(const char *line, GHashTable *pool, GfAbsenceCause *cause,
                            GError **error)
{
    json_error_t syntax;
    g_autoptr(json_t) answer = json_loads(line, 0, &syntax);
    gboolean is_newer = json_integer_value(json_object_get(answer, "schema")) > GF_SNAPSHOT_FORMAT;
    *cause = is_newer ? GF_ABSENT_NEWER : GF_ABSENT_NONSENSE;
    if (!answer) {
        gf_fail(error, "%s", gf_json_explain(&syntax));
        return NULL;
    }
    g_autoptr(GPtrArray) sources = is_newer ? g_ptr_array_new() : take_digests(answer, pool, error);
    g_autoptr(GfSnapshot) snapshot = sources ? gf_snapshot_from_json(answer, error) : NULL;
    if (!snapshot || (!snapshot->machine && !gf_fail(error, "it shows no machine")))
        return NULL;

    gf_source_pool_share(pool, snapshot);
    for (guint i = 0, sent = 0; i < sources->len; i++)
        if (!sources->pdata[i])
            sources->pdata[i] = snapshot->sources->pdata[sent++];
    g_ptr_array_unref(snapshot->sources);
    snapshot->sources = g_steal_pointer(&sources);
    g_clear_pointer(&snapshot->cluster, gf_cluster_free);
    return g_steal_pointer(&snapshot);
}
