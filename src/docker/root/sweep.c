#include "docker/root/sweep.h"

#include "docker/engine.h"
#include "fence/containers.h"
#include "fence/occupants.h"
#include "ledger/leases.h"
#include "ledger/ledger.h"
#include "model/text.h"

#include <fcntl.h>
#include <sys/file.h>

static gboolean remove_container(const GfEngine *engine, const char *id, GError **error)
{
    g_autoptr(GError) failure = NULL;
    json_decref(gf_engine_ask(engine, "DELETE", NULL, &failure, "/containers/%s?force=1&v=1", id));
    if (!failure || failure->code == GF_HTTP_NOT_FOUND)
        return TRUE;
    /* Under --rm, the engine may be at it already. */
    if (failure->code != GF_HTTP_CONFLICT && !*error)
        g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static void remove_revoked(const GfEngine *engine, GError **error)
{
    g_autoptr(GPtrArray) leases = gf_leases_list(TRUE);
    GF_FOREACH (const GfLease, lease, leases) {
        if (engine->socket && !remove_container(engine, lease->container, error))
            continue;
        gf_container_remove_cgroup(lease);
        gf_leases_drop(lease);
    }
}

/* A job that has lost its entry is known by its steps. */
static gboolean is_of_ended_job(const json_t *item)
{
    const char *node = gf_json_text_at(item, "Labels/" GF_LABEL_NODE);
    const char *cgroup = gf_json_text_at(item, "Labels/" GF_LABEL_CGROUP);
    gint64 job = gf_text_number(gf_json_text_at(item, "Labels/" GF_LABEL_JOB));
    if (!node || !cgroup || strstr(cgroup, ".."))
        return FALSE;
    g_autoptr(GfEntry) entry = gf_entry_read(node, job);
    return entry ? gf_entry_has_ended(entry)
                 : !gf_entry_has_step(&(GfEntry){.cgroup = (char *)cgroup});
}

/* A label alone may have come from an image. */
static gboolean is_ours(const GfEngine *engine, const char *id)
{
    g_autoptr(json_t) details = gf_engine_ask(engine, "GET", NULL, NULL, "/containers/%s/json", id);
    return g_strcmp0(gf_json_text_at(details, "HostConfig/Runtime"), GF_RUNTIME_NAME) == 0;
}

/* Those from before a boot have no lease; and the leases of removed ones have no use. */
static void sweep_containers(const GfEngine *engine, const char *filters, GError **error)
{
    g_autoptr(GPtrArray) leases = gf_leases_list(FALSE);
    g_autoptr(json_t) containers =
        gf_engine_ask(engine, "GET", NULL, error, "/containers/json?all=1&%s", filters);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container) {
        const char *id = gf_json_text_at(container, "Id");
        if (id && !(is_of_ended_job(container) && is_ours(engine, id) &&
                    remove_container(engine, id, error)))
            g_hash_table_add(kept, (gpointer)id);
    }
    GF_FOREACH (const GfLease, lease, leases)
        if (containers && !g_hash_table_contains(kept, lease->container))
            gf_leases_drop(lease);
}

/* The engine keeps one that another of the user's jobs still uses. */
static void sweep_networks(const GfEngine *engine, const char *filters, GError **error)
{
    g_autoptr(json_t) networks = gf_engine_ask(engine, "GET", NULL, error, "/networks?%s", filters);
    size_t at;
    const json_t *network;
    json_array_foreach (networks, at, network) {
        const char *id = gf_json_text_at(network, "Id");
        if (id && is_of_ended_job(network))
            json_decref(gf_engine_ask(engine, "DELETE", NULL, NULL, "/networks/%s", id));
    }
}

gboolean gf_sweep(GError **error)
{
    GF_AUTOCLOSE int lock =
        open(GF_LEDGER_FOLDER "/sweep.lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);
    g_autoptr(GfGuardSettings) settings = gf_guard_settings_read();
    GfEngine engine = {settings ? settings->engine : NULL, -1, -1};
    g_autofree char *filters =
        gf_engine_filters(json_pack("{s:{s:b}}", "label", GF_LABEL_UID, TRUE));

    GError *failure = NULL;
    remove_revoked(&engine, &failure);
    if (engine.socket && !failure)
        sweep_containers(&engine, filters, &failure);
    if (engine.socket && !failure)
        sweep_networks(&engine, filters, &failure);
    if (failure)
        g_propagate_prefixed_error(error, failure,
                                   "ended jobs' containers will be removed later: ");
    return !failure;
}
