/* The map with which each container last started. One that runs as the caller by choice has none.
 */
#pragma once

#include "ledger/types/user-map.h"

/* Anyone can read it. NULL if there is none. */
GfUserMap *gf_user_maps_find(const char *container);
gboolean gf_user_maps_store(const char *container, const GfUserMap *map, GError **error);
void gf_user_maps_remove(const char *container);
/* Whether the container has run with a map, and its files have not been frozen since. */
gboolean gf_user_maps_may_change(const char *container);
