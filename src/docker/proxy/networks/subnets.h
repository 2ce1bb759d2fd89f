/* The subnets that users' networks may have. Each is a guint32, its first address. No I/O. */
#pragma once

#include "base/json.h"

/* Those within the engine's DefaultAddressPools; or, where the site has set none, within ours. */
GArray *gf_subnets_of_pools(const json_t *pools);
/* Takes out those that would hide a route of /proc/net/route. A default route does not count. */
void gf_subnets_avoid_routes(GArray *subnets, const char *routes);
/* Takes out those with an IPv4 address that is a word of `text`, which may be NULL. */
void gf_subnets_avoid_addresses(GArray *subnets, const char *text);
/* The first address of an IPv4 subnet such as "10.1.0.0/16", or GF_UNKNOWN. `bits` may be NULL. */
gint64 gf_subnet_parse(const char *text, gint64 *bits);
