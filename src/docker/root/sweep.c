#include "docker/root/sweep.h"

#include "base/text.h"
#include "docker/network-plan.h"
#include "docker/owner.h"
#include "docker/records.h"
#include "fence/containers.h"
#include "fence/job-processes.h"
#include "ledger/leases.h"
#include "ledger/ledger.h"
#include "ledger/user-maps.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define DEFAULT_KEEP_DAYS 7

typedef struct {
    GfEngine engine;
    gint64 now, keep;   /* in seconds */
    GHashTable *owners; /* by the uid's text */
} Sweep;

/* Returns whether it is done. A container that has gone needs nothing more. */
G_GNUC_PRINTF(4, 5)
static gboolean order(const Sweep *sweep, const char *method, GError **error, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *target = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GError) failure = NULL;
    json_decref(gf_engine_ask(&sweep->engine, method, NULL, &failure, "/containers/%s", target));
    if (!failure || failure->code == GF_HTTP_NOT_FOUND)
        return TRUE;
    /* Under --rm, the engine may be removing it already. */
    if (failure->code != GF_HTTP_CONFLICT)
        g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* NULL with no error if it has gone. */
static json_t *inspect(const Sweep *sweep, const json_t *item, GError **error)
{
    json_t *details = gf_engine_ask(&sweep->engine, "GET", NULL, error, "/containers/%s/json",
                                    gf_json_text_at(item, "Id"));
    if (g_error_matches(*error, GF_HTTP_ERROR, GF_HTTP_NOT_FOUND))
        g_clear_error(error);
    return details;
}

static GHashTable *read_owners(void)
{
    GHashTable *owners =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)gf_owner_free);
    g_autoptr(GPtrArray) uids = gf_records_list();
    GF_FOREACH (const char, uid, uids) {
        GF_AUTOCLOSE int records =
            gf_records_open(gf_text_number(uid), GF_RECORDS_SAME_GROUP, NULL);
        g_hash_table_insert(owners, g_strdup(uid),
                            gf_owner_read(records, gf_text_number(uid), NULL));
    }
    return owners;
}

/* The label says only whose record to ask, which may be younger than the container. */
static const GfOwner *find_owner(const Sweep *sweep, const json_t *item, const char *uid,
                                 GError **error)
{
    GfOwner *owner = g_hash_table_lookup(sweep->owners, uid);
    if (owner && gf_owner_has_container(owner, item))
        return owner;
    g_autoptr(json_t) details = inspect(sweep, item, error);
    if (g_strcmp0(gf_json_text_at(details, "HostConfig/Runtime"), GF_RUNTIME_NAME) != 0)
        return NULL;
    GF_AUTOCLOSE int records = gf_records_open(gf_text_number(uid), GF_RECORDS_SAME_GROUP, error);
    if (records < 0)
        return NULL;
    owner = gf_owner_adopt(&sweep->engine, records, gf_text_number(uid), 0, FALSE, error);
    g_hash_table_insert(sweep->owners, g_strdup(uid), owner);
    return owner && gf_owner_has_container(owner, item) ? owner : NULL;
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

/* A container gets its lease just after it is made, and loses it at a boot. */
static gboolean has_outlived_job(const json_t *item)
{
    const char *id = gf_json_text_at(item, "Id");
    const char *node = gf_json_text_at(item, "Labels/" GF_LABEL_NODE);
    g_autoptr(GfLease) revoked = gf_leases_find_revoked(id), live = gf_leases_find(id);
    if (revoked || is_of_ended_job(item))
        return TRUE;
    /* Its job may have been requeued, and be running here again. */
    gint64 job = gf_text_number(gf_json_text_at(item, "Labels/" GF_LABEL_JOB));
    g_autoptr(GfEntry) entry = node && !live ? gf_entry_read(node, job) : NULL;
    return entry && json_integer_value(json_object_get(item, "Created")) < entry->since;
}

/* Stops a container, and moves it out of the way of its name. Returns whether that is done. */
static gboolean keep(const Sweep *sweep, const GfOwner *owner, const json_t *item, GError **error)
{
    const char *id = gf_json_text_at(item, "Id");
    g_autoptr(json_t) details = inspect(sweep, item, error);
    if (!details)
        return FALSE;
    if (sweep->keep == 0 || json_is_true(gf_json_at(details, "HostConfig/AutoRemove")))
        return order(sweep, "DELETE", error, "%s?force=1&v=1", id);
    gint64 job = gf_text_number(gf_json_text_at(item, "Labels/" GF_LABEL_JOB));
    g_autofree char *name = gf_owner_kept_name(owner, details, job, sweep->now);
    return (!json_is_true(gf_json_at(details, "State/Running")) ||
            order(sweep, "POST", error, "%s/stop?t=0", id)) &&
           order(sweep, "POST", error, "%s/rename?name=%s", id, name);
}

/* Returns whether the container still needs its lease. */
static gboolean tend(const Sweep *sweep, const json_t *item, const char *uid, GError **error)
{
    const GfOwner *owner = find_owner(sweep, item, uid, error);
    if (!owner)
        return TRUE;
    gint64 since = gf_owner_kept_since(owner, item);
    if (since == 0)
        return !has_outlived_job(item) || !keep(sweep, owner, item, error);
    if (sweep->now - since >= sweep->keep)
        order(sweep, "DELETE", error, "%s?force=1&v=1", gf_json_text_at(item, "Id"));
    return FALSE;
}

static void drop_leases(const GPtrArray *leases, gboolean are_revoked, GHashTable *needed)
{
    GF_FOREACH (const GfLease, lease, leases) {
        if (g_hash_table_contains(needed, lease->container))
            continue;
        if (are_revoked)
            gf_container_remove_cgroup(lease);
        gf_leases_drop(lease);
    }
}

/* A map lasts as long as its container, as it says whether the engine may copy its files. */
static void drop_user_maps(const GPtrArray *mapped, const json_t *containers)
{
    g_autoptr(json_t) ids = json_object();
    size_t at;
    const json_t *item;
    json_array_foreach (containers, at, item)
        json_object_set_new(ids, gf_json_text_at(item, "Id"), json_true());
    GF_FOREACH (const char, id, mapped)
        if (!json_object_get(ids, id))
            gf_user_maps_remove(id);
}

/* The leases and maps are read first, so that each is older than the list. */
static void sweep_containers(const Sweep *sweep, const char *filters, GError **error)
{
    g_autoptr(GPtrArray) live = gf_leases_list(FALSE), revoked = gf_leases_list(TRUE);
    g_autoptr(GPtrArray) mapped = gf_user_maps_list();
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    if (!sweep->engine.socket) {
        drop_leases(revoked, TRUE, needed);
        return;
    }
    g_autoptr(json_t) containers =
        gf_engine_ask(&sweep->engine, "GET", NULL, error, "/containers/json?all=1&%s", filters);
    if (!containers)
        return;
    size_t at;
    const json_t *item;
    /* Users on one of whose containers the engine hangs. They must not hold up the others. */
    g_autoptr(GPtrArray) stalled = gf_strings_new();
    json_array_foreach (containers, at, item) {
        const char *id = gf_json_text_at(item, "Id");
        const char *uid = gf_json_text_at(item, "Labels/" GF_LABEL_UID);
        g_autoptr(GError) failure = NULL;
        if (!id || gf_text_number(uid) == GF_UNKNOWN)
            continue;
        if (gf_strings_contain(stalled, uid) || tend(sweep, item, uid, &failure))
            g_hash_table_add(needed, (gpointer)id);
        if (g_error_matches(failure, GF_HTTP_ERROR, GF_HTTP_TIMEOUT))
            gf_strings_add_once(stalled, uid);
        if (failure && !*error)
            g_propagate_error(error, g_steal_pointer(&failure));
    }
    drop_leases(revoked, TRUE, needed);
    drop_leases(live, FALSE, needed);
    drop_user_maps(mapped, containers);
}

/* The engine does not know who is on a default network. The lock keeps containers from starting. */
static void sweep_default_network(const GfEngine *engine, const char *id, gint64 uid)
{
    GF_AUTOCLOSE int records = gf_records_open(uid, GF_RECORDS_SAME_GROUP, NULL);
    g_autoptr(GfRecordsEdit) lock = gf_records_edit(records, GF_NETWORK_PLANS, FALSE, NULL);
    g_autoptr(GPtrArray) leases = gf_leases_list(FALSE);
    GF_FOREACH (const GfLease, lease, leases)
        if (lease->caller->uid == uid)
            return;
    if (lock)
        json_decref(gf_engine_ask(engine, "DELETE", NULL, NULL, "/networks/%s", id));
}

/* The engine keeps one that another of the user's jobs still uses. */
static void sweep_networks(const GfEngine *engine, const char *filters, GError **error)
{
    g_autoptr(json_t) networks = gf_engine_ask(engine, "GET", NULL, error, "/networks?%s", filters);
    size_t at;
    const json_t *network;
    json_array_foreach (networks, at, network) {
        const char *id = gf_json_text_at(network, "Id");
        if (!id || !is_of_ended_job(network))
            continue;
        if (gf_json_at(network, "Labels/" GF_LABEL_DEFAULT))
            sweep_default_network(engine, id,
                                  gf_text_number(gf_json_text_at(network, "Labels/" GF_LABEL_UID)));
        else
            json_decref(gf_engine_ask(engine, "DELETE", NULL, NULL, "/networks/%s", id));
    }
}

gboolean gf_sweep(GError **error)
{
    GF_AUTOCLOSE int lock =
        open(GF_LEDGER_FOLDER "/sweep.lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);
    g_autoptr(GfGuardSettings) settings = gf_guard_settings_read();
    g_autoptr(GHashTable) owners = read_owners();
    gint64 days = settings && settings->keep_days >= 0 ? settings->keep_days : DEFAULT_KEEP_DAYS;
    const Sweep sweep = {{settings ? settings->engine : NULL, -1, -1},
                         g_get_real_time() / G_USEC_PER_SEC,
                         days * (G_TIME_SPAN_DAY / G_USEC_PER_SEC),
                         owners};
    /* The guard's account reads the records that root writes. */
    umask(022);
    g_autofree char *filters =
        gf_engine_filters(json_pack("{s:{s:b}}", "label", GF_LABEL_UID, TRUE));

    GError *failure = NULL;
    sweep_containers(&sweep, filters, &failure);
    if (sweep.engine.socket)
        sweep_networks(&sweep.engine, filters, failure ? NULL : &failure);
    if (failure)
        g_propagate_prefixed_error(error, failure,
                                   "ended jobs' containers will be put away later: ");
    return !failure;
}
