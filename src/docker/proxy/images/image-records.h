/*
 * A user's records of their images. Under each id are:
 *
 *     "holder"  the name that keeps the image in the engine, which removes it with its last name
 *     "names"   the user's tags and digests, in the short form
 *     "layers"  the bytes of each layer, under a key that is the same in all images that share it
 */
#pragma once

#include "docker/proxy/call.h"
#include "docker/records.h"

/* This lock is held during a load, and is taken before that of GF_IMAGE_RECORDS. */
#define GF_IMAGE_LOADS "loads"

/* The id that has this name, or NULL. */
const char *gf_image_records_find(json_t *items, const char *name);
gboolean gf_image_records_has_tag(const json_t *record);

/* A new name for an image of this user's in the engine. */
char *gf_image_records_new_holder(const GfCall *call);
/* Takes the holder from the engine. Fails if a container keeps the image there. */
gboolean gf_image_records_release(const GfCall *call, const char *holder, GError **error);

/* Records an image, which keeps any names that it has. `layers` may be NULL. */
void gf_image_records_add(json_t *items, const char *id, const char *holder, json_t *layers);
/* Moves a name to an image that is recorded. */
void gf_image_records_name(json_t *items, const char *id, const char *name);
/* Takes a name from the image that has it. */
void gf_image_records_unname(json_t *items, const char *name);
/* Fails if they are past the limits on the numbers of images and names. */
gboolean gf_image_records_are_few(json_t *items, GError **error);

/*
 * Brings the records into line with the engine. An image that root has removed is forgotten. One
 * whose load was cut short, or whose record is lost, is recorded with no name. The caller holds
 * the lock of GF_IMAGE_LOADS.
 */
gboolean gf_image_records_reconcile(const GfCall *call, GError **error);
