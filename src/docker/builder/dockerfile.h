/* Finds the images that a Dockerfile names. Buildah judges all the rest of it. */
#pragma once

#include "base/json.h"

/* Makes an image available to Buildah, and returns its name there. */
typedef char *(*GfImageFetch)(const char *name, gpointer data, GError **error);

/*
 * Returns the Dockerfile with each image that `target` needs under the name that `fetch` gives.
 * `target` is a stage, or NULL for the last. `given` has the texts of --build-arg, and `known`
 * those that need no ARG, such as TARGETARCH.
 */
char *gf_dockerfile_localize(const char *text, const char *target, const json_t *given,
                             const json_t *known, GfImageFetch fetch, gpointer data,
                             GError **error);
