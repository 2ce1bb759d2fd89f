/* The engine's settings for registries, in the form that Skopeo reads. */
#pragma once

#include "base/json.h"

/* A containers-registries.conf(5) for one registry, from the engine's /info. It may look the host
 * up. */
char *gf_registry_settings_write(const json_t *info, const char *host, gboolean with_mirrors);
