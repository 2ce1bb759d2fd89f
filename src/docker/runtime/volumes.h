/*
 * What is in a container's volumes. Their ids are the node's, so what one image's user has written
 * belongs to the next image's user too.
 */
#pragma once

#include "docker/runtime/users.h"

/*
 * Gives each volume that is new to the user, and fills each that is empty from the image. `mounts`
 * are the engine's, from the spec. The container's cgroup must be there, to be charged for that.
 */
gboolean gf_volumes_prepare(const json_t *mounts, const GfLease *lease, const GfUsers *users,
                            const GfGuardSettings *settings, GError **error);
