/* A new container's networks and ports. */
#include "docker/proxy/containers/create.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/networks/ports.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define MAX_ENDPOINTS 16
#define OF_CONTAINER "container:"
#define DEFAULT_NAMES "|default|" GF_DEFAULT_NETWORK

gboolean gf_networks_check_host(const GfCall *call, const char *name, GError **error)
{
    return g_strcmp0(name, "host") != 0 || call->who->settings->host_network ||
           gf_refuse(error, "--network host is refused; publish ports with -p, or ask the "
                            "administrators to allow it");
}

void gf_networks_name_endpoint(json_t *endpoint, const json_t *network, const char *name)
{
    if (!gf_network_is_bridge(network))
        return;
    json_object_set(endpoint, "NetworkID", json_object_get(network, "Id"));
    if (!json_is_array(json_object_get(endpoint, "Aliases")))
        json_object_set_new(endpoint, "Aliases", json_array());
    json_array_append_new(json_object_get(endpoint, "Aliases"), json_string(name));
}

/* Adds the endpoint, unless it is there and `asked` is NULL. Returns the engine's NetworkMode. */
static char *claim(const GfCall *call, const char *name, const json_t *asked, json_t *endpoints,
                   GError **error)
{
    g_autoptr(json_t) network = gf_own_network(call, name, error);
    const char *known = gf_json_text_at(network, "Name");
    if (!known || !gf_networks_check_host(call, known, error))
        return NULL;
    if (asked || !json_object_get(endpoints, known)) {
        json_t *endpoint = asked ? json_deep_copy(asked) : json_object();
        gf_networks_name_endpoint(endpoint, network, gf_call_parameter(call, "name"));
        json_object_set_new(endpoints, known, endpoint);
    }
    return g_strdup(gf_network_is_bridge(network) ? gf_json_text_at(network, "Id") : known);
}

static char *claim_all(const GfCall *call, const char *mode, json_t *asked, json_t *endpoints,
                       GError **error)
{
    if (g_str_has_prefix(mode, OF_CONTAINER)) {
        g_autoptr(json_t) container = gf_own_container(call, mode + strlen(OF_CONTAINER), error);
        return container ? g_strconcat(OF_CONTAINER, gf_json_text_at(container, "Id"), NULL) : NULL;
    }
    /* These have no other network, and need no look-up. */
    if (gf_matches("host|none", mode))
        return gf_networks_check_host(call, mode, error) ? g_strdup(mode) : NULL;
    g_autofree char *first = NULL;
    const char *name;
    const json_t *endpoint;
    json_object_foreach (asked, name, endpoint) {
        g_autofree char *known = claim(call, name, endpoint, endpoints, error);
        if (!known)
            return NULL;
        first = first ? first : g_steal_pointer(&known);
    }
    return gf_matches(DEFAULT_NAMES, mode) ? g_steal_pointer(&first)
                                           : claim(call, mode, NULL, endpoints, error);
}

static gboolean wants_default_alone(const char *mode, json_t *asked)
{
    const char *name;
    const json_t *unused;
    json_object_foreach (asked, name, unused)
        if (!gf_matches(DEFAULT_NAMES, name))
            return FALSE;
    return gf_matches(DEFAULT_NAMES, mode);
}

/* The engine is never left to choose, as it would take the bridge that all users share. */
gboolean gf_networks_claim(const GfCall *call, json_t *warnings, GError **error)
{
    json_t *host = gf_json_part(call->body, "HostConfig");
    json_t *networking = gf_json_part(call->body, "NetworkingConfig");
    json_t *asked = json_object_get(networking, "EndpointsConfig");
    if (json_object_size(asked) > MAX_ENDPOINTS)
        return gf_refuse(error, "--network is refused over %d times; use fewer", MAX_ENDPOINTS);
    const char *asked_mode = gf_json_text_at(host, "NetworkMode");
    asked_mode = asked_mode && *asked_mode ? asked_mode : "default";
    if (json_is_true(json_object_get(call->body, "NetworkDisabled")))
        asked_mode = "none";

    gboolean is_plain = wants_default_alone(asked_mode, asked);
    g_autoptr(json_t) endpoints = json_object();
    g_autofree char *mode =
        is_plain ? g_strdup("none") : claim_all(call, asked_mode, asked, endpoints, error);
    json_t *ports = gf_json_part(host, "PortBindings");
    if (!mode || !gf_ports_check(ports, warnings, error))
        return FALSE;
    gboolean is_shared = g_str_equal(mode, "host") || g_str_has_prefix(mode, OF_CONTAINER);
    if (is_shared && json_object_size(ports) > 0)
        gf_create_warn(warnings, "-p is left out, as the container has no network of its own");

    g_autoptr(json_t) requested =
        json_pack("{s:b, s:s, s:O, s:b}", GF_REQUEST_DEFAULT, is_plain, "NetworkMode",
                  is_shared ? mode : asked_mode, "PortBindings", ports, "PublishAllPorts",
                  json_is_true(json_object_get(host, "PublishAllPorts")));
    g_autofree char *label = json_dumps(requested, JSON_COMPACT);
    json_object_set_new(gf_json_part(call->body, "Labels"), GF_LABEL_NETWORK, json_string(label));
    json_object_del(host, "PortBindings");
    json_object_del(host, "PublishAllPorts");
    json_object_set_new(host, "NetworkMode", json_string(mode));
    json_object_set(networking, "EndpointsConfig", endpoints);
    return TRUE;
}
