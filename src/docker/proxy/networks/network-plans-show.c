/* The addresses and ports that the engine does not know, where its answers would have them. */
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/networks/ports.h"
#include "docker/proxy/schema.h"

#include <string.h>

static void show_default(json_t *settings, const GfNetworkPlan *plan)
{
    json_t *networks = gf_json_part(settings, "Networks");
    json_t *endpoint = gf_json_part(networks, GF_DEFAULT_NETWORK);
    json_object_update(endpoint, json_object_get(networks, "none"));
    json_object_del(networks, "none");
    json_object_set_new(endpoint, "NetworkID", json_string(""));
    if (!plan || plan->address == GF_UNKNOWN || plan->bridges->len == 0)
        return;
    g_autofree char *address = gf_address_text(plan->address);
    g_autofree char *gateway = gf_address_text(gf_address_gateway(plan->address));
    const GfBridge *bridge = plan->bridges->pdata[0];
    json_object_update_new(endpoint, json_pack("{s:s, s:i, s:s, s:s}", "IPAddress", address,
                                               "IPPrefixLen", GF_SUBNET_BITS, "Gateway", gateway,
                                               "NetworkID", bridge->name + strlen("br-")));
    /* Older engines repeat these at the top. */
    json_object_update_existing(settings, endpoint);
}

static void show_in_details(json_t *details, const GfNetworkPlan *plan)
{
    json_t *shown = gf_json_part(gf_json_part(details, "NetworkSettings"), "Ports");
    const char *exposed;
    const json_t *unused;
    json_object_foreach (gf_json_at(details, "Config/ExposedPorts"), exposed, unused)
        json_object_set_new(shown, exposed, json_null());
    GF_FOREACH (const GfPort, port, plan->ports) {
        g_autofree char *name = gf_port_name(port);
        if (!json_is_array(json_object_get(shown, name)))
            json_object_set_new(shown, name, json_array());
        json_array_append_new(json_object_get(shown, name),
                              json_pack("{s:s, s:o}", "HostIp", port->node_address, "HostPort",
                                        json_sprintf("%" PRId64, port->node_port)));
    }
}

static void show_in_item(json_t *item, const GfNetworkPlan *plan)
{
    if (!json_is_array(json_object_get(item, "Ports")))
        json_object_set_new(item, "Ports", json_array());
    json_t *shown = json_object_get(item, "Ports");
    GF_FOREACH (const GfPort, port, plan->ports) {
        json_t *entry = json_pack("{s:I, s:s}", "PrivatePort", (json_int_t)port->container_port,
                                  "Type", port->is_udp ? "udp" : "tcp");
        for (size_t i = json_array_size(shown); i-- > 0;)
            if (json_equal(json_array_get(shown, i), entry))
                json_array_remove(shown, i);
        json_object_update_new(entry, json_pack("{s:s, s:I}", "IP", port->node_address,
                                                "PublicPort", (json_int_t)port->node_port));
        json_array_append_new(shown, entry);
    }
}

void gf_network_plans_show(const json_t *items, json_t *container)
{
    g_autoptr(json_t) requested = gf_network_request(container);
    if (!requested)
        return;
    json_object_update_existing(json_object_get(container, "HostConfig"), requested);
    gboolean runs = json_is_true(gf_json_at(container, "State/Running")) ||
                    gf_matches("running|paused", gf_json_text_at(container, "State"));
    g_autoptr(GfNetworkPlan) plan =
        runs ? gf_network_plan_find(items, gf_json_text_at(container, "Id")) : NULL;
    if (gf_network_plans_on_default(items, container))
        show_default(gf_json_part(container, "NetworkSettings"), plan);
    if (plan && plan->has_relay)
        (json_object_get(container, "Config") ? show_in_details : show_in_item)(container, plan);
}

static gboolean is_on(const GfOwner *owner, const json_t *container, const char *wanted)
{
    const char *name;
    const json_t *endpoint;
    json_object_foreach (gf_json_at(container, "NetworkSettings/Networks"), name, endpoint) {
        g_autofree char *shown = gf_owner_hide(owner, name);
        const char *id = gf_json_text_at(endpoint, "NetworkID");
        if (g_str_equal(shown, wanted) ||
            (id && *id && (g_str_has_prefix(id, wanted) || g_str_has_prefix(wanted, id))))
            return TRUE;
    }
    return FALSE;
}

/* `wanted` is PORT or FIRST-LAST, perhaps with a protocol. */
static gboolean publishes(G_GNUC_UNUSED const GfOwner *owner, const json_t *container,
                          const char *wanted)
{
    char *end;
    gint64 first = g_ascii_strtoll(wanted, &end, 10);
    gint64 last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;
    size_t at;
    const json_t *port;
    json_array_foreach (json_object_get(container, "Ports"), at, port) {
        json_int_t number = json_integer_value(json_object_get(port, "PublicPort"));
        if (number && number >= first && number <= last &&
            g_strcmp0(gf_json_text_at(port, "Type"), *end ? end + 1 : "tcp") == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean passes(json_t *values,
                       gboolean (*test)(const GfOwner *, const json_t *, const char *),
                       const GfOwner *owner, const json_t *container)
{
    const char *value;
    const json_t *unused;
    json_object_foreach (values, value, unused)
        if (test(owner, container, value))
            return TRUE;
    return json_object_size(values) == 0;
}

gboolean gf_network_plans_match(const GfOwner *owner, const json_t *filters,
                                const json_t *container)
{
    return passes(json_object_get(filters, "network"), is_on, owner, container) &&
           passes(json_object_get(filters, "publish"), publishes, owner, container);
}
