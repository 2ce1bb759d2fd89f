/*
 * Closes a user's network to everyone else on the node. The filter is on the devices themselves, so
 * no reload of the firewall or restart of a service takes it off.
 */
#pragma once

#include "docker/network-plan.h"

/*
 * The kernel makes a device's first filter wait until some milliseconds after its hook was made.
 * This makes a new port's hook early, so that other work fills that time. gf_bridge_filter()
 * reports any failure.
 */
void gf_bridge_prepare_port(const char *name);
/* Filters the bridge, and the ports that it has now. Those that have the filter keep it. */
gboolean gf_bridge_filter(const GfBridge *bridge, gint64 owner, GError **error);
