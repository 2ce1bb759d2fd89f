#include "docker/proxy/own.h"

#include "abi/places.h"
#include "base/text.h"
#include "docker/proxy/containers/fields.h"
#include "docker/proxy/schema.h"

#include <string.h>
#include <sys/stat.h>

/* The socket is made anew at each start of the guard, before which another release may have run. */
gboolean gf_own_load(GfCall *call, GError **error)
{
    gint64 uid = call->who->caller->uid;
    struct stat socket = {0};
    (void)stat(GF_GUARD_SOCKET, &socket);
    gint64 stamp = socket.st_mtim.tv_sec * G_USEC_PER_SEC + socket.st_mtim.tv_nsec / 1000;
    g_autoptr(GfOwner) known = gf_owner_read(call->records, uid, error);
    if (known && known->adopted == stamp)
        call->owner = g_steal_pointer(&known);
    else if (!*error)
        call->owner = gf_owner_adopt(&call->engine, call->records, uid, stamp, TRUE, error);
    return call->owner != NULL;
}

gboolean gf_own_check_name(const char *name, GError **error)
{
    g_autofree char *shown = gf_docker_drop_suffixes(name);
    return g_str_equal(shown, name) ||
           gf_refuse(error, "the name %s is refused, as its .gf part is reserved; use %s", name,
                     shown);
}

static json_t *fail_to_find(const char *kind, const char *name, GError **error)
{
    gf_http_fail(error, GF_HTTP_NOT_FOUND, "No such %s: %s", kind, name);
    return NULL;
}

/* NULL with no error if there is no such thing. */
static json_t *inspect(const GfCall *call, const char *before, const char *name, const char *after,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!gf_matches("[a-zA-Z0-9][\\w.-]*", name))
        return NULL;
    json_t *details = gf_engine_ask(&call->engine, "GET", NULL, &failure, "%s%s%s%s", call->version,
                                    before, name, after);
    if (failure && failure->code != GF_HTTP_NOT_FOUND)
        g_propagate_error(error, g_steal_pointer(&failure));
    return details;
}

json_t *gf_own_list(const GfCall *call, const char *path, json_t *filters, GError **error)
{
    g_autofree char *query = gf_engine_filters(gf_requester_narrow(call->who, filters));
    return gf_engine_ask(&call->engine, "GET", NULL, error, "%s%s%s", call->version, path, query);
}

const json_t *gf_own_choose(const GfOwner *owner, const json_t *list, const char *name,
                            GError **error)
{
    const json_t *item, *named = NULL, *begun = NULL;
    guint beginnings = 0;
    size_t at;
    json_array_foreach (list, at, item) {
        const char *id = gf_json_text_at(item, "Id");
        if (g_strcmp0(id, name) == 0)
            return item;
        g_autofree char *shown = gf_owner_hide(owner, gf_container_name(item));
        named = !named && g_str_equal(shown, name) ? item : named;
        if (id && *name && g_str_has_prefix(id, name)) {
            begun = item;
            beginnings++;
        }
    }
    if (named || beginnings < 2)
        return named ? named : begun;
    gf_http_fail(error, GF_HTTP_BAD_REQUEST, "several ids start with %s; give more of it", name);
    return NULL;
}

json_t *gf_own_containers(const GfCall *call, GError **error)
{
    return gf_owner_list_containers(call->owner, &call->engine, call->version, error);
}

static json_t *inspect_own(const GfCall *call, const char *name, GError **error)
{
    g_autoptr(json_t) details = inspect(call, "/containers/", name, "/json", error);
    return gf_owner_has_container(call->owner, details) ? g_steal_pointer(&details) : NULL;
}

static const json_t *find_kept(const GfOwner *owner, const json_t *list, const char *name)
{
    g_autofree char *start = g_strconcat(name, ".job", NULL);
    const json_t *item;
    size_t at;
    json_array_foreach (list, at, item) {
        g_autofree char *shown = gf_owner_hide(owner, gf_container_name(item));
        if (gf_owner_kept_since(owner, item) && gf_text_number_between(shown, start, "") >= 0)
            return item;
    }
    return NULL;
}

/* A kept container's former name comes before the start of an id, as "db" may be both. */
static json_t *search(const GfCall *call, const char *name, GError **error)
{
    g_autoptr(json_t) list = gf_own_containers(call, error);
    g_autoptr(GError) ambiguity = NULL;
    const json_t *item = gf_own_choose(call->owner, list, name, &ambiguity);
    const char *id = gf_json_text_at(item, "Id");
    const json_t *kept = find_kept(call->owner, list, name);
    if (kept && (!id || g_str_has_prefix(id, name)))
        id = gf_json_text_at(kept, "Id");
    else if (ambiguity)
        g_propagate_error(error, g_steal_pointer(&ambiguity));
    return id ? inspect_own(call, id, error) : NULL;
}

json_t *gf_own_container(const GfCall *call, const char *name, GError **error)
{
    name += *name == '/';
    g_autofree char *known = gf_owner_name(call->owner, name);
    json_t *details = inspect_own(call, gf_is_container_id(name) ? name : known, error);
    if (!details && !*error)
        details = search(call, name, error);
    return details || *error ? details : fail_to_find("container", name, error);
}

json_t *gf_own_exec(const GfCall *call, const char *id, GError **error)
{
    g_autoptr(json_t) details = inspect(call, "/exec/", id, "/json", error);
    const char *container = gf_json_text_at(details, "ContainerID");
    g_autoptr(json_t) host = container ? inspect_own(call, container, error) : NULL;
    if (host)
        return g_steal_pointer(&details);
    return *error ? NULL : fail_to_find("exec instance", id, error);
}

GPtrArray *gf_own_mounted_nameless(const GfCall *call, GError **error)
{
    g_autoptr(json_t) containers = gf_own_containers(call, error);
    GPtrArray *names = containers ? gf_strings_new() : NULL;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container)
        gf_container_list_nameless(container, names);
    return names;
}

char *gf_own_volume_name(const GfCall *call, const char *name, GError **error)
{
    const char *known, *candidate = gf_is_container_id(name) ? name : NULL;
    const json_t *listed;
    json_object_foreach (call->owner->volumes, known, listed)
        if (g_strcmp0(json_string_value(listed), name) == 0)
            candidate = known;
    if (!candidate)
        return gf_owner_name(call->owner, name);

    g_autoptr(GPtrArray) mounted = gf_own_mounted_nameless(call, error);
    g_autoptr(json_t) volume = mounted ? inspect(call, "/volumes/", candidate, "", error) : NULL;
    if (*error)
        return NULL;
    g_autofree char *shown = gf_owner_volume_name(call->owner, volume, mounted);
    return g_strcmp0(shown, name) == 0 ? g_strdup(candidate) : gf_owner_name(call->owner, name);
}

json_t *gf_own_volume(const GfCall *call, const char *name, GError **error)
{
    g_autofree char *known = gf_own_volume_name(call, name, error);
    json_t *details = known ? inspect(call, "/volumes/", known, "", error) : NULL;
    /* `docker volume rm --force` needs none. */
    if (!details && !*error && json_object_get(call->query, "force") &&
        gf_matches(GF_NAME_PATTERN, name))
        return json_pack("{s:s}", "Name", known);
    return details || *error ? details : fail_to_find("volume", name, error);
}
