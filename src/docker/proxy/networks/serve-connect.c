/* `docker network connect` and `disconnect`, and a container's name on its networks. */
#include "docker/channel.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/own.h"
#include "docker/records.h"

#include <string.h>

typedef struct {
    const GfCall *call;
    json_t *container, *items;
    const char *id;
    json_t *endpoints; /* by the engine's name for each network */
    gboolean runs, is_on_default;
} Member;

static void member_clear(Member *member)
{
    json_decref(member->container);
    json_decref(member->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Member, member_clear)

static gboolean find_member(const GfCall *call, const char *name, Member *member, GError **error)
{
    member->call = call;
    member->container = gf_own_container(call, name ? name : "", error);
    member->items =
        member->container ? gf_records_read(call->records, GF_NETWORK_PLANS, error) : NULL;
    if (!member->items)
        return FALSE;
    member->id = gf_json_text_at(member->container, "Id");
    member->endpoints = gf_json_at(member->container, "NetworkSettings/Networks");
    member->runs = json_is_true(gf_json_at(member->container, "State/Running"));
    member->is_on_default = gf_network_plans_on_default(member->items, member->container);
    return TRUE;
}

static gboolean ask(const Member *member, const char *network, const char *verb, json_t *endpoint,
                    GError **error)
{
    const GfEngine engine = {NULL, member->call->engine.broker, -1};
    g_autoptr(json_t) body =
        json_pack("{s:s, s:O*}", "Container", member->id, "EndpointConfig", endpoint);
    g_autoptr(json_t) answer =
        gf_engine_ask(&engine, "POST", body, error, "/networks/%s/%s", network, verb);
    return answer != NULL;
}

/* To the engine, a container that the runtime connects is on "none", which allows no other. */
static gboolean leave_none(const Member *member, GError **error)
{
    return !member->is_on_default || !json_object_get(member->endpoints, "none") ||
           ask(member, "none", "disconnect", NULL, error);
}

/* Even for a container that is not running, as it may be starting. */
static gboolean filter_bridge(const Member *member, const json_t *network, GError **error)
{
    if (!gf_network_is_bridge(network))
        return TRUE;
    g_autoptr(GfBridge) bridge = gf_network_bridge(member->call, network);
    g_autoptr(json_t) answer =
        gf_channel_ask(member->call->engine.broker, "filter",
                       gf_record_to_json(&gf_bridge_type, bridge), NULL, error);
    return answer != NULL;
}

/*
 * The engine does not know the runtime's link, and would give its own the same name. From version
 * 28 it can be told another; before, it takes the next name at the next try.
 */
static gboolean join(const Member *member, const json_t *network, json_t *endpoint, GError **error)
{
    const char *id = gf_json_text_at(network, "Id");
    g_autofree char *name =
        gf_owner_hide(member->call->owner, gf_container_name(member->container));
    gf_networks_name_endpoint(endpoint, network, name);
    if (!filter_bridge(member, network, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (!ask(member, id, "connect", endpoint, &failure) &&
        strstr(failure->message, "file exists")) {
        g_clear_error(&failure);
        json_object_set_new(
            endpoint, "DriverOpts",
            json_pack("{s:o}", "com.docker.network.endpoint.ifname", json_sprintf("eth-%.8s", id)));
        ask(member, id, "connect", endpoint, &failure);
    }
    if (!failure)
        return filter_bridge(member, network, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* Only a start gives a container its relay, or takes that away. */
static gboolean check_way_out(const Member *member, gboolean joins, GError **error)
{
    g_autoptr(json_t) requested = gf_network_request(member->container);
    g_autoptr(GfNetworkPlan) plan = gf_network_plan_find(member->items, member->id);
    if (!member->runs || !requested || !plan)
        return TRUE;
    g_autoptr(json_t) networks = gf_networks_list(member->call, error);
    gboolean has_any = member->is_on_default, has_open = member->is_on_default;
    size_t at;
    const json_t *network;
    json_array_foreach (networks, at, network) {
        gboolean is_on =
            g_str_equal(gf_json_text_at(network, "Id"), member->call->subject)
                ? joins
                : json_object_get(member->endpoints, gf_json_text_at(network, "Name")) != NULL;
        has_any |= is_on && gf_network_is_bridge(network);
        has_open |= is_on && gf_network_is_bridge(network) && !gf_network_is_internal(network);
    }
    return networks &&
           (!has_any || has_open == plan->has_relay ||
            gf_refuse(error,
                      "that is refused while the container runs, as it would %s its way out of "
                      "the node; stop the container first",
                      has_open ? "gain" : "lose"));
}

gboolean gf_serve_network_connect(GfCall *call, GError **error)
{
    g_auto(Member) member = {0};
    if (!find_member(call, gf_json_text_at(call->body, "Container"), &member, error) ||
        !gf_networks_check_host(call, gf_json_text_at(call->details, "Name"), error))
        return FALSE;
    if (member.is_on_default &&
        (gf_network_is_default(call->details) || !gf_network_is_bridge(call->details)))
        return gf_refuse(error,
                         "endpoint with name %s already exists in network " GF_DEFAULT_NETWORK,
                         gf_container_name(member.container));
    return check_way_out(&member, TRUE, error) && leave_none(&member, error) &&
           join(&member, call->details, gf_json_part(call->body, "EndpointConfig"), error) &&
           gf_call_answer(call, GF_HTTP_OK, json_object());
}

gboolean gf_serve_network_disconnect(GfCall *call, GError **error)
{
    g_auto(Member) member = {0};
    if (!find_member(call, gf_json_text_at(call->body, "Container"), &member, error))
        return FALSE;
    if (!member.is_on_default || !gf_network_is_default(call->details)) {
        json_object_set_new(call->body, "Container", json_string(member.id));
        return check_way_out(&member, FALSE, error) && gf_call_pass(call, error);
    }
    if (member.runs)
        return gf_refuse(
            error,
            "leaving the default network is refused while the container runs; stop it first");
    return leave_none(&member, error) && gf_network_plans_leave_default(call, member.id, error) &&
           gf_call_answer(call, GF_HTTP_OK, json_object());
}

/* An endpoint's aliases are fixed, so the container leaves each network and joins it again. */
gboolean gf_networks_rename(const GfCall *call, GError **error)
{
    g_auto(Member) member = {0};
    g_autoptr(json_t) networks =
        find_member(call, call->subject, &member, error) ? gf_networks_list(call, error) : NULL;
    g_autofree char *former = gf_owner_hide(call->owner, gf_container_name(call->details));
    size_t at;
    const json_t *network, *alias;
    json_array_foreach (networks, at, network) {
        const json_t *old = json_object_get(member.endpoints, gf_json_text_at(network, "Name"));
        if (!old || !gf_network_is_bridge(network))
            continue;
        g_autoptr(json_t) endpoint = json_pack("{s:[]}", "Aliases");
        size_t each;
        json_array_foreach (json_object_get(old, "Aliases"), each, alias)
            if (g_strcmp0(json_string_value(alias), former) != 0)
                json_array_append_new(json_object_get(endpoint, "Aliases"), json_deep_copy(alias));
        if (!ask(&member, gf_json_text_at(network, "Id"), "disconnect", NULL, error) ||
            !join(&member, network, endpoint, error))
            return FALSE;
    }
    return networks != NULL;
}
