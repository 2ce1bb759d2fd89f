/* `docker network`, but for connect and disconnect. */
#include "docker/proxy/filters.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"
#include "docker/records.h"

static gboolean is_built_in(const json_t *network)
{
    return !gf_network_is_bridge(network) || gf_network_is_default(network);
}

static gboolean is_listed(const GfCall *call, const json_t *filters, const json_t *network)
{
    g_autofree char *name = gf_owner_hide(call->owner, gf_json_text_at(network, "Name"));
    return gf_filters_match(filters, "name", name) &&
           gf_filters_match(filters, "type", is_built_in(network) ? "builtin" : "custom") &&
           gf_filters_match(filters, "dangling",
                            is_built_in(network) ? "false 0" : "false 0 true 1");
}

gboolean gf_serve_network_list(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), ours = json_object();
    if (!filters)
        return FALSE;
    g_autoptr(GError) ignored = NULL;
    if (json_object_size(filters) == 0)
        json_decref(gf_own_network(call, GF_DEFAULT_NETWORK, &ignored));
    gf_filters_move(filters, "name", ours);
    gf_filters_move(filters, "type", ours);
    json_object_set(ours, "dangling", json_object_get(filters, "dangling"));
    gf_filters_write(call, filters);
    json_t *networks = gf_call_ask(call, error);
    gf_networks_sift(call, networks);
    for (size_t i = json_array_size(networks); i-- > 0;) {
        gf_network_hide_options(json_array_get(networks, i));
        if (!is_listed(call, ours, json_array_get(networks, i)))
            json_array_remove(networks, i);
    }
    return gf_call_answer(call, GF_HTTP_OK, networks);
}

/* Those that the runtime has connected. */
static gboolean add_members(const GfCall *call, json_t *members, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(call->records, GF_NETWORK_PLANS, error);
    g_autoptr(json_t) containers = items ? gf_own_containers(call, error) : NULL;
    size_t at;
    json_t *container;
    json_array_foreach (containers, at, container) {
        gf_network_plans_show(items, container);
        const char *address =
            gf_json_text_at(container, "NetworkSettings/Networks/" GF_DEFAULT_NETWORK "/IPAddress");
        if (address && *address && gf_network_plans_on_default(items, container))
            json_object_set_new(members, gf_json_text_at(container, "Id"),
                                json_pack("{s:s, s:o}", "Name", gf_container_name(container),
                                          "IPv4Address",
                                          json_sprintf("%s/%d", address, GF_SUBNET_BITS)));
    }
    return containers != NULL;
}

gboolean gf_serve_network_inspect(GfCall *call, GError **error)
{
    g_autoptr(json_t) network =
        gf_network_is_bridge(call->details) ? gf_call_ask(call, error) : json_incref(call->details);
    gf_network_hide_options(network);
    return network &&
           (!gf_network_is_default(network) ||
            add_members(call, gf_json_part(network, "Containers"), error)) &&
           gf_call_answer(call, GF_HTTP_OK, g_steal_pointer(&network));
}

gboolean gf_serve_network_create(GfCall *call, GError **error)
{
    const char *name = gf_json_text_at(call->body, "Name");
    if (!name || gf_matches("default|host|none|" GF_DEFAULT_NETWORK, name))
        return gf_refuse(error, "the network's name is refused, as it is missing or a built-in "
                                "network's; choose another");
    if (!gf_own_check_name(name, error))
        return FALSE;
    g_autoptr(GfRecordsEdit) lock = gf_records_edit(call->records, GF_NETWORK_PLANS, TRUE, error);
    g_autoptr(json_t) networks = lock ? gf_networks_list(call, error) : NULL;
    if (!networks)
        return FALSE;
    if (gf_networks_find(call, networks, name))
        return gf_http_fail(error, GF_HTTP_CONFLICT, "network with name %s already exists", name);
    json_object_del(json_object_get(call->body, "Labels"), GF_LABEL_DEFAULT);
    gboolean wants_ipv6 = json_is_true(json_object_get(call->body, "EnableIPv6"));
    json_t *made = gf_networks_make(call, networks, call->body, error);
    g_clear_pointer(&lock, gf_records_edit_free);
    if (made && wants_ipv6)
        json_object_set_new(
            made, "Warning",
            json_string("gpufence: --ipv6 is left out, as containers have IPv4 alone"));
    return gf_call_answer(call, GF_HTTP_CREATED, made);
}

gboolean gf_serve_network_remove(GfCall *call, GError **error)
{
    if (!is_built_in(call->details))
        return gf_call_pass(call, error);
    return gf_refuse(error, "the network %s is built in; remove only those that you made",
                     gf_json_text_at(call->details, "Name"));
}

/* The engine keeps those that a running container is on. */
gboolean gf_serve_network_prune(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), removed = json_array();
    if (!filters || !gf_filters_check_prune(filters, "label,label!,until", error))
        return FALSE;
    g_autoptr(json_t) networks = gf_networks_list(call, error);
    size_t at;
    const json_t *network;
    json_array_foreach (networks, at, network) {
        const char *date = gf_json_text_at(network, "Created");
        g_autoptr(GDateTime) created = g_date_time_new_from_iso8601(date ? date : "", NULL);
        if (is_built_in(network) ||
            !gf_filters_allow_prune(filters, json_object_get(network, "Labels"),
                                    created ? g_date_time_to_unix(created) : 0))
            continue;
        g_autoptr(json_t) answer = gf_engine_ask(&call->engine, "DELETE", NULL, NULL,
                                                 "/networks/%s", gf_json_text_at(network, "Id"));
        if (answer)
            json_array_append(removed, json_object_get(network, "Name"));
    }
    return networks &&
           gf_call_answer(call, GF_HTTP_OK, json_pack("{s:O}", "NetworksDeleted", removed));
}
