/*
 * The images that a user may use: their own, and those that root has named in the engine. A user's
 * names are in their records alone, and hide root's. The engine is always given an id.
 */
#pragma once

#include "docker/proxy/call.h"

/*
 * By name, digest, id or the start of one. Returns the engine's account of it, with the names that
 * the user knows. Another's gets 404, in the words for one that does not exist.
 */
json_t *gf_images_resolve(const GfCall *call, const char *name, GError **error);
/* The same for all of them, as the engine lists them. `query` is for the engine, or "". */
json_t *gf_images_list(const GfCall *call, const char *query, GError **error);
/* Asks again about an image of gf_images_resolve(), with a query. */
json_t *gf_images_inspect(const GfCall *call, const char *id, const char *query, GError **error);
/* Whether an image of those has a name, given in the short form. */
gboolean gf_images_has_name(const json_t *image, const char *name);
/* Whether root has a name for the image. */
gboolean gf_images_is_roots(const GfCall *call, const char *id);

/* Gives an image of gf_images_resolve() a name of the user's own. */
gboolean gf_images_tag(const GfCall *call, const char *id, const char *name, GError **error);
/* The bytes that the user's own images take, with each layer counted once. GF_UNKNOWN on failure.
 */
gint64 gf_images_disk(int records, GError **error);
