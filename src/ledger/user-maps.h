/* The map with which each container last started. */
#pragma once

#include "ledger/types/user-map.h"

/* Anyone can read it. NULL if there is none. */
GfUserMap *gf_user_maps_find(const char *container);
gboolean gf_user_maps_store(const char *container, const GfUserMap *map, GError **error);
void gf_user_maps_remove(const char *container);
/* The id of each container that has one. For root. */
GPtrArray *gf_user_maps_list(void);
/* Whether the container has run, and its files have not been frozen since. */
gboolean gf_user_maps_may_change(const char *container);
