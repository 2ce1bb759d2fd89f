/* A container's links, as docker/network-plan.h describes them. */
#pragma once

#include "ledger/types/lease.h"

/*
 * Connects a container that is about to start, closes its networks to other users, and starts its
 * relay. The engine has added its own links by then. `bundle` is the folder of its spec.
 */
gboolean gf_network_connect(const GfLease *lease, const char *bundle, GError **error);
