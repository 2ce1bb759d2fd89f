/*
 * A container's networks and ports, for one run. At each start the guard writes the plan to the
 * user's records, under the container's id, and the runtime carries it out.
 */
#pragma once

#include "base/record.h"

#define GF_NETWORK_PLANS "network-plans"
/* On a user's default network. It lasts until none of the user's jobs has a container. */
#define GF_LABEL_DEFAULT "gpufence.default"
/* With the container's address in hexadecimal: the node's end of its link to that network. */
#define GF_VETH_FORMAT "gfv%08x"
#define GF_SUBNET_BITS 24

/* One of the user's networks, on the node. */
typedef struct {
    char *name;
    gboolean is_routed; /* an earlier release made it, and the kernel forwards its traffic */
} GfBridge;
GF_DECLARE_RECORD(GfBridge, gf_bridge);

typedef struct {
    gboolean is_udp;
    char *node_address;
    gint64 node_port, container_port;
} GfPort;
GF_DECLARE_RECORD(GfPort, gf_port);

typedef struct {
    GPtrArray *bridges;
    /*
     * The engine takes a quarter of a short run to connect a container, so the runtime connects
     * those of the default network, which is then the first bridge. GF_UNKNOWN for the others.
     */
    gint64 address;
    gboolean has_relay; /* it has a network that is not internal */
    GPtrArray *ports;
    gboolean has_health_check;
    gboolean left_default; /* by `docker network disconnect`; this outlasts a run */
} GfNetworkPlan;
GF_DECLARE_RECORD(GfNetworkPlan, gf_network_plan);

/* NULL if the records' `items` have none for that container. */
GfNetworkPlan *gf_network_plan_find(const json_t *items, const char *container);
/* An IPv4 address, in the usual form. */
char *gf_address_text(gint64 address);
/* The node's address on the subnet that has `address`. */
gint64 gf_address_gateway(gint64 address);
