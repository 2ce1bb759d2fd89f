#include "docker/proxy/fields.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/own.h"

#include <string.h>

/* The engine has addresses for about thirty, for all users together. */
#define NETWORKS_PER_USER 8
#define MAX_ENDPOINTS 16
#define OF_CONTAINER "container:"

gboolean gf_serve_network_list(GfCall *call, GError **error)
{
    json_t *networks = gf_call_filter(call, FALSE, error) ? gf_call_ask(call, error) : NULL;
    gf_own_sift_networks(call->who, networks);
    return gf_call_answer(call, GF_HTTP_OK, networks);
}

gboolean gf_serve_network_inspect(GfCall *call, GError **error)
{
    if (gf_applicant_owns(call->who, call->details, "Labels"))
        return gf_call_pass_json(call, error);
    return gf_call_answer(call, GF_HTTP_OK, json_incref(call->details));
}

gboolean gf_serve_network_create(GfCall *call, GError **error)
{
    g_autoptr(json_t) own = gf_own_list(call, "/networks?", json_object(), error);
    if (!own)
        return FALSE;
    if (json_array_size(own) >= NETWORKS_PER_USER)
        return gf_refuse(error,
                         "another network is refused, as you have %d on this node; remove "
                         "some with docker network prune",
                         NETWORKS_PER_USER);
    gf_applicant_label(call->who, call->body);
    json_object_set_new(call->body, "CheckDuplicate", json_true());
    return gf_call_pass(call, error);
}

gboolean gf_serve_network_remove(GfCall *call, GError **error)
{
    if (gf_applicant_owns(call->who, call->details, "Labels"))
        return gf_call_pass(call, error);
    return gf_refuse(error, "the network %s is the engine's own; remove only those that you made",
                     gf_json_text_at(call->details, "Name"));
}

static gboolean check_host(const GfCall *call, const char *name, GError **error)
{
    return g_strcmp0(name, "host") != 0 || call->who->settings->host_network ||
           gf_refuse(error, "--network host is refused; publish ports with -p, or ask the "
                            "administrators to allow it");
}

gboolean gf_serve_network_connect(GfCall *call, GError **error)
{
    const char *name = gf_json_text_at(call->body, "Container");
    g_autoptr(json_t) container = gf_own_container(call, name ? name : "", error);
    if (!container || !check_host(call, gf_json_text_at(call->details, "Name"), error))
        return FALSE;
    json_object_set(call->body, "Container", json_object_get(container, "Id"));
    json_object_set_new(gf_json_part(call->body, "EndpointConfig"), "NetworkID",
                        json_string(call->subject));
    return gf_call_pass(call, error);
}

/*
 * Adds the endpoint. Returns the id of a user's network: by the start, its name may be another's.
 */
static char *claim(const GfCall *call, const char *name, const json_t *endpoint, json_t *endpoints,
                   GError **error)
{
    g_autoptr(json_t) own = endpoint ? json_deep_copy(endpoint) : json_object();
    g_autoptr(json_t) network = NULL;
    if (!gf_matches("default|bridge|host|none", name)) {
        if (!(network = gf_own_network(call, name, error)))
            return NULL;
        name = gf_json_text_at(network, "Name");
        json_object_set(own, "NetworkID", json_object_get(network, "Id"));
        if (!json_object_get(own, "Aliases"))
            json_object_set_new(own, "Aliases", json_array());
        json_array_append_new(json_object_get(own, "Aliases"),
                              json_string(gf_call_parameter(call, "name")));
    }
    if (!check_host(call, name, error))
        return NULL;
    if (endpoint || (network && !json_object_get(endpoints, name)))
        json_object_set(endpoints, name, own);
    return g_strdup(gf_applicant_owns(call->who, network, "Labels") ? gf_json_text_at(network, "Id")
                                                                    : name);
}

static char *claim_mode(const GfCall *call, const char *mode, json_t *endpoints, GError **error)
{
    if (!g_str_has_prefix(mode, OF_CONTAINER))
        return claim(call, mode, NULL, endpoints, error);
    g_autoptr(json_t) container = gf_own_container(call, mode + strlen(OF_CONTAINER), error);
    return container ? g_strconcat(OF_CONTAINER, gf_json_text_at(container, "Id"), NULL) : NULL;
}

gboolean gf_networks_claim(const GfCall *call, GError **error)
{
    json_t *networking = gf_json_part(call->body, "NetworkingConfig");
    json_t *asked = json_object_get(networking, "EndpointsConfig");
    if (json_object_size(asked) > MAX_ENDPOINTS)
        return gf_refuse(error, "--network is refused over %d times; use fewer", MAX_ENDPOINTS);
    g_autoptr(json_t) endpoints = json_object();
    const char *name;
    const json_t *endpoint;
    json_object_foreach (asked, name, endpoint) {
        g_autofree char *known = claim(call, name, endpoint, endpoints, error);
        if (!known)
            return FALSE;
    }

    json_t *host = gf_json_part(call->body, "HostConfig");
    const char *wish = gf_json_text_at(host, "NetworkMode");
    g_autofree char *mode = claim_mode(call, wish && *wish ? wish : "default", endpoints, error);
    return mode && json_object_set_new(host, "NetworkMode", json_string(mode)) == 0 &&
           json_object_set(networking, "EndpointsConfig", endpoints) == 0;
}
