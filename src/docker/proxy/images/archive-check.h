/*
 * Checks a user's archive on its way to the engine. The engine takes a layer that it has already by
 * its digest alone, so an archive that only named another user's layer would be given it.
 */
#pragma once

#include "docker/proxy/images/archive.h"

/*
 * Copies the archive's files under names of our own, which mean nothing to the engine until a
 * manifest.json follows. It takes the formats of `docker save`, of OCI, and skopeo's `dir`. Of an
 * OCI image for several machines, it takes the one for `architecture`.
 *
 * Returns an object for each image, all of whose layers the archive has been shown to contain:
 *
 *     "Config", "Layers"  for manifest.json
 *     "names"             the tags that the archive gives it, in the short form
 *     "layers"            their bytes on disk, as in the user's records
 *
 * It fails with 413 once the archive, or what it unpacks to, is past `limit` bytes.
 */
json_t *gf_archive_check(GfArchive *archive, const char *architecture, gint64 limit,
                         GError **error);
