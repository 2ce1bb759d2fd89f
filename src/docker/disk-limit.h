/*
 * A user's record "disk". Root's meter writes it, and the proxy refuses by it. Sizes are in bytes.
 *
 *     "limit"    as the site has set it
 *     "ceiling"  while the user is over the limit: up to which they may still write, to tidy up
 *     "parts"    under each container's id and each volume's name in the engine: "kind", "name",
 *                "bytes", and "base", from which its growth is counted
 *     "stopped"  under the id of each container that the meter has stopped: when
 */
#pragma once

#include "docker/engine.h"
#include "docker/records.h"
#include "model/settings.h"

/* The engine's own folder, such as /var/lib/docker. */
char *gf_disk_folder(const GfEngine *engine, GError **error);
/* Each user's limit on that folder's file system; GF_UNKNOWN on failure. */
gint64 gf_disk_limit(const GfGuardSettings *settings, const char *folder, GError **error);
/* Adds up the "bytes" or "base" of parts. */
gint64 gf_disk_sum(json_t *parts, const char *key);
/* The bytes of a user's GF_IMAGE_RECORDS, with each layer counted once. */
gint64 gf_disk_of_images(json_t *items);
/* Such as "1.5 GiB". */
char *gf_disk_format(gint64 bytes);
