/*
 * Finds a user's own objects by name or id. Another's is not found, in the words for one that does
 * not exist. Each returns what the engine says of it.
 */
#pragma once

#include "docker/proxy/call.h"

/* With `filters`, which it takes, added. `path` ends in ? or &. */
json_t *gf_own_list(const GfCall *call, const char *path, json_t *filters, GError **error);

/* Sets the call's `owner`, which the others need. */
gboolean gf_own_load(GfCall *call, GError **error);
/* Fails for a new name that has what looks like a suffix, as it would be shown without that. */
gboolean gf_own_check_name(const char *name, GError **error);

/* The items of the engine's list, newest first; stopped and kept containers too. */
json_t *gf_own_containers(const GfCall *call, GError **error);
/* If no container has the name, the newest kept one that had it. */
json_t *gf_own_container(const GfCall *call, const char *name, GError **error);
json_t *gf_own_exec(const GfCall *call, const char *id, GError **error);

/* The engine's names for the nameless volumes of the user's containers. */
GPtrArray *gf_own_mounted_nameless(const GfCall *call, GError **error);
/* The engine's name for a volume of the user's, which need not exist. */
char *gf_own_volume_name(const GfCall *call, const char *name, GError **error);
json_t *gf_own_volume(const GfCall *call, const char *name, GError **error);

/* In the engine's order: a whole id, a name, the start of an id. NULL with no error for none. */
const json_t *gf_own_choose(const GfOwner *owner, const json_t *list, const char *name,
                            GError **error);
