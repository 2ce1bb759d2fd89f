#include "docker/proxy/own.h"

#include "docker/proxy/fields.h"

#include <string.h>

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
    if (!gf_matches(GF_NAME_PATTERN, name))
        return NULL;
    json_t *details = gf_engine_ask(&call->engine, "GET", NULL, &failure, "%s%s%s%s", call->version,
                                    before, name, after);
    if (failure && failure->code != GF_HTTP_NOT_FOUND)
        g_propagate_error(error, g_steal_pointer(&failure));
    return details;
}

json_t *gf_own_list(const GfCall *call, const char *path, json_t *filters, GError **error)
{
    g_autofree char *query = gf_engine_filters(gf_applicant_narrow(call->who, filters));
    return gf_engine_ask(&call->engine, "GET", NULL, error, "%s%s%s", call->version, path, query);
}

static gboolean is_named(const json_t *item, const char *name)
{
    size_t at;
    const json_t *each;
    json_array_foreach (json_object_get(item, "Names"), at, each)
        if (json_string_length(each) > 0 && g_str_equal(json_string_value(each) + 1, name))
            return TRUE;
    return g_strcmp0(gf_json_text_at(item, "Name"), name) == 0;
}

/* In the engine's order: a whole id, a name, the start of an id. NULL with no error for none. */
static const json_t *choose(const json_t *list, const char *name, GError **error)
{
    const json_t *item, *named = NULL, *begun = NULL;
    guint beginnings = 0;
    size_t at;
    json_array_foreach (list, at, item) {
        const char *id = gf_json_text_at(item, "Id");
        if (g_strcmp0(id, name) == 0)
            return item;
        named = is_named(item, name) ? item : named;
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

/* An image's labels pass to whatever container root makes from it, so they alone prove nothing. */
static gboolean is_own_container(const GfCall *call, const json_t *details)
{
    return gf_applicant_owns(call->who, details, "Config/Labels") &&
           g_strcmp0(gf_json_text_at(details, "HostConfig/Runtime"), GF_RUNTIME_NAME) == 0;
}

json_t *gf_own_container(const GfCall *call, const char *name, GError **error)
{
    name += *name == '/';
    g_autoptr(json_t) list = NULL;
    const char *id = name;
    if (!gf_is_container_id(name)) {
        list = gf_own_list(call, "/containers/json?all=1&", json_object(), error);
        id = gf_json_text_at(choose(list, name, error), "Id");
    }
    g_autoptr(json_t) details = id ? inspect(call, "/containers/", id, "/json", error) : NULL;
    if (is_own_container(call, details))
        return g_steal_pointer(&details);
    return *error ? NULL : fail_to_find("container", name, error);
}

json_t *gf_own_exec(const GfCall *call, const char *id, GError **error)
{
    g_autoptr(json_t) details = inspect(call, "/exec/", id, "/json", error);
    const char *container = gf_json_text_at(details, "ContainerID");
    g_autoptr(json_t) host =
        container ? inspect(call, "/containers/", container, "/json", error) : NULL;
    if (is_own_container(call, host))
        return g_steal_pointer(&details);
    return *error ? NULL : fail_to_find("exec instance", id, error);
}

/* A volume that the engine has made for an image has no label, and a name of chance. */
static gboolean is_own_nameless(const GfCall *call, const json_t *details, GError **error)
{
    const char *name = gf_json_text_at(details, "Name");
    if (!gf_is_container_id(name) || gf_json_at(details, "Labels/" GF_LABEL_UID))
        return FALSE;
    g_autoptr(json_t) users = gf_own_list(call, "/containers/json?all=1&",
                                          json_pack("{s:{s:b}}", "volume", name, TRUE), error);
    const char *user = gf_json_text_at(json_array_get(users, 0), "Id");
    g_autoptr(json_t) container = user ? inspect(call, "/containers/", user, "/json", error) : NULL;
    return is_own_container(call, container);
}

json_t *gf_own_volume(const GfCall *call, const char *name, GError **error)
{
    g_autoptr(json_t) details = inspect(call, "/volumes/", name, "", error);
    if (gf_applicant_owns(call->who, details, "Labels") || is_own_nameless(call, details, error))
        return g_steal_pointer(&details);
    return *error ? NULL : fail_to_find("volume", name, error);
}

void gf_own_sift_networks(const GfApplicant *who, json_t *networks)
{
    for (size_t i = json_array_size(networks); i-- > 0;) {
        json_t *network = json_array_get(networks, i);
        if (gf_applicant_owns(who, network, "Labels"))
            continue;
        json_object_set_new(network, "Containers", json_object());
        if (!gf_matches("bridge|host|none", gf_json_text_at(network, "Name")))
            json_array_remove(networks, i);
    }
}

json_t *gf_own_network(const GfCall *call, const char *name, GError **error)
{
    g_autoptr(json_t) networks =
        gf_engine_ask(&call->engine, "GET", NULL, error, "%s/networks", call->version);
    gf_own_sift_networks(call->who, networks);
    const json_t *network = choose(networks, name, error);
    if (network)
        return json_deep_copy(network);
    return *error ? NULL : fail_to_find("network", name, error);
}
