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
/* The id under a tag, or with `all` under each tag of its repository, that the user has. */
json_t *gf_images_find_tags(const GfCall *call, const char *name, gboolean all, GError **error);
/* Whether root has a name for the image. */
gboolean gf_images_is_roots(const GfCall *call, const char *id);

/*
 * Has a new container's request name its image by id, and keeps the user's name for it in a label.
 * Returns the image's details.
 */
json_t *gf_images_claim(const GfCall *call, GError **error);
/* Puts that name back into a container's details, an item of the list, or an event. */
void gf_images_show_name(json_t *shown);
/* Replaces the names in one of the filters with their ids. */
void gf_images_filter_by_id(const GfCall *call, json_t *filters, const char *filter);

/* Gives an image of gf_images_resolve() a name of the user's own. */
gboolean gf_images_tag(const GfCall *call, const char *id, const char *name, GError **error);

/* Gets each message of a pull's or a push's progress, in the engine's form. */
typedef gboolean (*GfProgress)(const json_t *message, gpointer data);
/* Pulls as the user. `platform`, `login` (as in X-Registry-Auth) and `progress` may be NULL. */
gboolean gf_images_pull(GfCall *call, const char *name, const char *platform, const char *login,
                        GfProgress progress, gpointer data, GError **error);
/* Writes an image of gf_images_resolve() to a descriptor, as `docker save ID` does. */
gboolean gf_images_save(const GfCall *call, const char *id, int output, GError **error);
/*
 * Reads an archive of one image from a descriptor, and makes it the user's under `names`, which end
 * in NULL, and not under those in the archive. Returns its id.
 */
char *gf_images_load(GfCall *call, int input, const char *const *names, GError **error);
