/* The work that the engine does for a container, as root and outside the job. No I/O. */
#pragma once

#include "base/json.h"

/*
 * Bounds a request's log, and its health check or that of `image`, the image's Config. `version` is
 * the request's, such as "/v1.41", or "".
 */
gboolean gf_bounds_apply(json_t *request, const json_t *image, const char *version,
                         json_t *warnings, GError **error);
/* For a container's Config, or an image's. */
gboolean gf_bounds_has_health_check(const json_t *config);
