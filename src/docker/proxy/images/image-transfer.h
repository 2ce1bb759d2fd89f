/* Images on their way into the engine and out of it. */
#pragma once

#include "docker/proxy/call.h"
#include "docker/proxy/images/archive.h"

/* The body of a request or an answer. */
GfByteSource gf_image_source_of(GfHttp *http);

/*
 * Makes an archive's images the user's. `names`, unless it is NULL, is a list in the short form
 * that replaces those of the archive, which must then have one image. Returns an object with the
 * "Id" and the "names" of each.
 */
json_t *gf_image_take(const GfCall *call, const char *command, GfByteSource source, json_t *names,
                      GError **error);
