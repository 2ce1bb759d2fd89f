#include "docker/proxy/networks/networks.h"

#include "docker/proxy/networks/subnets.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"
#include "docker/records.h"
#include "host/file.h"

#include <string.h>

/* Beside the default one. Of a small pool, a user gets a quarter. */
#define NETWORKS_PER_USER 8
#define USERS_PER_POOL 4
#define ENGINE_RANGE_BITS 27
#define NO_NAT "com.docker.network.bridge.enable_ip_masquerade"

gboolean gf_network_is_bridge(const json_t *network)
{
    return g_strcmp0(gf_json_text_at(network, "Driver"), "bridge") == 0;
}

gboolean gf_network_is_default(const json_t *network)
{
    return gf_json_at(network, "Labels/" GF_LABEL_DEFAULT) != NULL;
}

gboolean gf_network_is_internal(const json_t *network)
{
    return json_is_true(json_object_get(network, "Internal"));
}

/* An earlier release gave no suffix, and no options. No image can label a network. */
static gboolean is_from_earlier_release(const GfCall *call, const json_t *network)
{
    return gf_requester_owns(call->who, network, "Labels") &&
           gf_json_at(network, "Labels/" GF_LABEL_CGROUP) &&
           !gf_json_at(network, "Options/" NO_NAT);
}

void gf_network_hide_options(json_t *network)
{
    json_object_del(json_object_get(network, "Options"), NO_NAT);
}

GfBridge *gf_network_bridge(const GfCall *call, const json_t *network)
{
    GfBridge *bridge = gf_record_new(&gf_bridge_type);
    bridge->name = g_strdup_printf("br-%.12s", gf_json_text_at(network, "Id"));
    bridge->is_routed = is_from_earlier_release(call, network);
    return bridge;
}

void gf_networks_sift(const GfCall *call, json_t *networks)
{
    for (size_t i = json_array_size(networks); i-- > 0;) {
        json_t *network = json_array_get(networks, i);
        const char *name = gf_json_text_at(network, "Name");
        if (gf_matches("host|none", name))
            json_object_set_new(network, "Containers", json_object());
        else if (!gf_owner_has_name(call->owner, name) && !is_from_earlier_release(call, network))
            json_array_remove(networks, i);
    }
}

json_t *gf_networks_list(const GfCall *call, GError **error)
{
    json_t *networks =
        gf_engine_ask(&call->engine, "GET", NULL, error, "%s/networks", call->version);
    gf_networks_sift(call, networks);
    return networks;
}

json_t *gf_networks_find(const GfCall *call, const json_t *networks, const char *name)
{
    g_autofree char *suffixed = gf_owner_name(call->owner, name);
    size_t at;
    json_t *network;
    json_array_foreach (networks, at, network) {
        const char *known = gf_json_text_at(network, "Name");
        if (g_strcmp0(known, suffixed) == 0 || g_strcmp0(known, name) == 0)
            return network;
    }
    return NULL;
}

json_t *gf_own_network(const GfCall *call, const char *name, GError **error)
{
    gboolean is_default = gf_matches("default|" GF_DEFAULT_NETWORK, name);
    GF_AUTOCLOSE int lock =
        is_default ? gf_records_lock(call->records, GF_NETWORK_PLANS, TRUE, error) : -1;
    g_autoptr(json_t) networks = is_default && lock < 0 ? NULL : gf_networks_list(call, error);
    if (!networks)
        return NULL;
    const json_t *network = is_default ? gf_networks_make_default(call, networks, error)
                                       : gf_own_choose(call->owner, networks, name, error);
    if (!network && !*error)
        gf_http_fail(error, GF_HTTP_NOT_FOUND, "network %s not found", name);
    return json_deep_copy(network);
}

static gboolean check_count(const json_t *networks, guint pool_size, GError **error)
{
    guint count = 0, most = CLAMP(pool_size / USERS_PER_POOL, 1, NETWORKS_PER_USER);
    size_t at;
    const json_t *network;
    json_array_foreach (networks, at, network)
        count += gf_network_is_bridge(network) && !gf_network_is_default(network);
    return count < most || gf_refuse(error,
                                     "another network is refused, as you have %u on this node; "
                                     "remove some with docker network prune",
                                     count);
}

static void set_subnet(json_t *request, guint32 start)
{
    g_autofree char *first = gf_address_text(start);
    g_autofree char *gateway = gf_address_text(gf_address_gateway(start));
    json_t *subnet = json_pack("{s:o, s:s}", "Subnet", json_sprintf("%s/%d", first, GF_SUBNET_BITS),
                               "Gateway", gateway);
    if (gf_network_is_default(request))
        json_object_set_new(subnet, "IPRange", json_sprintf("%s/%d", first, ENGINE_RANGE_BITS));
    json_object_set_new(request, "IPAM",
                        json_pack("{s:s, s:[o]}", "Driver", "default", "Config", subnet));
}

/* A subnet would hide such a host from the whole node. */
static void avoid_what_the_node_uses(GArray *subnets)
{
    static const char *const files[] = {"/etc/hosts", "/etc/resolv.conf",
                                        "/run/systemd/resolve/resolv.conf"};
    g_autofree char *routes = gf_root_read("", "/proc/net/route");
    gf_subnets_avoid_routes(subnets, routes);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *text = gf_root_read("", "%s", files[i]);
        gf_subnets_avoid_addresses(subnets, text);
    }
}

json_t *gf_networks_make(const GfCall *call, const json_t *networks, json_t *request,
                         GError **error)
{
    g_autoptr(json_t) info = gf_engine_ask(&call->engine, "GET", NULL, error, "/info");
    if (!info)
        return NULL;
    g_autoptr(GArray) subnets = gf_subnets_of_pools(json_object_get(info, "DefaultAddressPools"));
    if (!gf_network_is_default(request) && !check_count(networks, subnets->len, error))
        return NULL;
    avoid_what_the_node_uses(subnets);

    g_autofree char *name = gf_owner_name(call->owner, gf_json_text_at(request, "Name"));
    gf_requester_label(call->who, request);
    json_object_update_new(request, json_pack("{s:s, s:s, s:b, s:b, s:{s:s}}", "Name", name,
                                              "Driver", "bridge", "CheckDuplicate", TRUE,
                                              "EnableIPv6", FALSE, "Options", NO_NAT, "false"));
    /* The lock must be held until the engine has made it, even if the client hangs up. */
    const GfEngine engine = {NULL, call->engine.broker, -1};
    for (guint i = 0; i < subnets->len; i++) {
        g_autoptr(GError) failure = NULL;
        set_subnet(request, g_array_index(subnets, guint32, i));
        json_t *made = gf_engine_ask(&engine, "POST", request, &failure, "/networks/create");
        /* Another user may have just taken that subnet. */
        if (failure && strstr(failure->message, "overlap"))
            continue;
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return made;
    }
    gf_refuse(error,
              "the node has no addresses left for a network; remove some with docker network "
              "prune, or ask the administrators to widen default-address-pools");
    return NULL;
}

json_t *gf_networks_make_default(const GfCall *call, json_t *networks, GError **error)
{
    json_t *network = gf_networks_find(call, networks, GF_DEFAULT_NETWORK);
    if (network)
        return network;
    g_autoptr(json_t) request =
        json_pack("{s:s, s:{s:s}}", "Name", GF_DEFAULT_NETWORK, "Labels", GF_LABEL_DEFAULT, "");
    g_autoptr(json_t) made = gf_networks_make(call, networks, request, error);
    network = made ? gf_engine_ask(&call->engine, "GET", NULL, error, "%s/networks/%s",
                                   call->version, gf_json_text_at(made, "Id"))
                   : NULL;
    json_array_append_new(networks, network);
    return network;
}
