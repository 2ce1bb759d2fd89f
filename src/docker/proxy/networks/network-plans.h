/* What the guard decides of a container's networks and ports at each start, and shows of them. */
#pragma once

#include "docker/network-plan.h"
#include "docker/proxy/call.h"

/* What the user asked for, as JSON: the fields of HostConfig that the engine does not get. */
#define GF_LABEL_NETWORK "gpufence.network"
/* Beside those: the runtime is to connect it to the default network, and the engine to none. */
#define GF_REQUEST_DEFAULT "default"

/* That label, from a container's details or its item in a list. NULL for an earlier release's. */
json_t *gf_network_request(const json_t *container);
/* Whether the runtime connects it to the default network. `items` are the user's records. */
gboolean gf_network_plans_on_default(const json_t *items, const json_t *container);

/*
 * Records the plan of a container that is about to start, if the user's limits allow another.
 * Returns a descriptor that must stay open until the engine has answered. A running container keeps
 * its plan, unless it `restarts`.
 */
int gf_network_plans_prepare(const GfCall *call, const json_t *details, gboolean restarts,
                             GError **error);
/* Records that a container which is not running has left the default network. */
gboolean gf_network_plans_leave_default(const GfCall *call, const char *container, GError **error);

/* Puts addresses and ports into a container's details, or its item in a list. */
void gf_network_plans_show(const json_t *items, json_t *container);
/* Whether such an item, once shown, passes the filters `network` and `publish`. */
gboolean gf_network_plans_match(const GfOwner *owner, const json_t *filters,
                                const json_t *container);
