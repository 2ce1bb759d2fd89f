/*
 * Closes a user's network to everyone else on the node. The filter is on the devices themselves, so
 * no reload of the firewall or restart of a service takes it off.
 */
#pragma once

#include "docker/network-plan.h"

/* Filters the bridge, and the ports that it has now. Those that have the filter keep it. */
gboolean gf_bridge_filter(const GfBridge *bridge, gint64 owner, GError **error);
