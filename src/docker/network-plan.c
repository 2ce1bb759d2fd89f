#include "docker/network-plan.h"

#include <arpa/inet.h>

// clang-format off
GF_DEFINE_RECORD(GfBridge, gf_bridge, NULL,
    GF_FIELD(GfBridge, name, NAME, PUBLIC),
    GF_FIELD(GfBridge, is_routed, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfPort, gf_port, NULL,
    GF_FIELD(GfPort, is_udp, BOOL, PUBLIC),
    GF_FIELD(GfPort, node_address, NAME, PUBLIC),
    GF_FIELD(GfPort, node_port, INT, PUBLIC),
    GF_FIELD(GfPort, container_port, INT, PUBLIC));

GF_DEFINE_RECORD(GfNetworkPlan, gf_network_plan, NULL,
    GF_FIELD_OF(GfNetworkPlan, bridges, RECORDS, gf_bridge_type),
    GF_FIELD(GfNetworkPlan, address, INT, PUBLIC),
    GF_FIELD(GfNetworkPlan, has_relay, BOOL, PUBLIC),
    GF_FIELD_OF(GfNetworkPlan, ports, RECORDS, gf_port_type),
    GF_FIELD(GfNetworkPlan, has_health_check, BOOL, PUBLIC),
    GF_FIELD(GfNetworkPlan, left_default, BOOL, PUBLIC));
// clang-format on

GfNetworkPlan *gf_network_plan_find(const json_t *items, const char *container)
{
    const json_t *item = container ? json_object_get(items, container) : NULL;
    return item ? gf_record_from_json(&gf_network_plan_type, item, NULL) : NULL;
}

char *gf_address_text(gint64 address)
{
    char text[INET_ADDRSTRLEN];
    return g_strdup(inet_ntop(AF_INET, &(in_addr_t){htonl((guint32)address)}, text, sizeof text));
}

gint64 gf_address_gateway(gint64 address)
{
    return address >> (32 - GF_SUBNET_BITS) << (32 - GF_SUBNET_BITS) | 1;
}
