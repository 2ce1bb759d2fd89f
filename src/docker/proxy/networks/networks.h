/*
 * A user's networks. Each is a bridge of the engine's, with the user's suffix on its name, a small
 * subnet and no way out but the containers' relays. The default one is their network "bridge".
 */
#pragma once

#include "docker/network-plan.h"
#include "docker/proxy/call.h"

#define GF_DEFAULT_NETWORK "bridge"
/* The engine gives out the default network's addresses below this one, and the guard the rest. */
#define GF_FIRST_OWN_HOST 32

/* Takes from the engine's list those of other users. "host" and "none" stay, with no containers. */
void gf_networks_sift(const GfCall *call, json_t *networks);
json_t *gf_networks_list(const GfCall *call, GError **error);
/* Of such a list, by the user's name or the engine's. NULL if it has none. */
json_t *gf_networks_find(const GfCall *call, const json_t *networks, const char *name);
/* By name or id, as docker/proxy/own.h finds others. The default one is made if it is missing. */
json_t *gf_own_network(const GfCall *call, const char *name, GError **error);

/*
 * Makes a network from a rebuilt request, and returns the engine's answer. The caller holds the
 * lock of the records GF_NETWORK_PLANS, and has listed `networks` under it.
 */
json_t *gf_networks_make(const GfCall *call, const json_t *networks, json_t *request,
                         GError **error);
/* The default one in `networks`, to which it is added if it is missing. The same lock is held. */
json_t *gf_networks_make_default(const GfCall *call, json_t *networks, GError **error);

/* Not "host" or "none". */
gboolean gf_network_is_bridge(const json_t *network);
gboolean gf_network_is_default(const json_t *network);
gboolean gf_network_is_internal(const json_t *network);
/* Before a client sees it: Compose rejects a network with an option that its file lacks. */
void gf_network_hide_options(json_t *network);
GfBridge *gf_network_bridge(const GfCall *call, const json_t *network);

/*
 * Names a new container's networks by id, and moves its ports into a label. Fails if a network is
 * not the user's to join. It must be started after gf_network_plans_prepare().
 */
gboolean gf_networks_claim(const GfCall *call, json_t *warnings, GError **error);
/* Fails for "host", unless the site allows that. */
gboolean gf_networks_check_host(const GfCall *call, const char *name, GError **error);
/* Ties an endpoint to its network's id, and gives it the user's name for its container, or NULL. */
void gf_networks_name_endpoint(json_t *endpoint, const json_t *network, const char *name);
/* After the call's container has been renamed: has its networks know it by its new name. */
gboolean gf_networks_rename(const GfCall *call, GError **error);
