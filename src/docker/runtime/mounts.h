/*
 * The user's binds and volumes. As it sets a container up, the runtime makes files and follows
 * links as root, so it must meet nothing that the user controls. It mounts placeholders, and the
 * real trees go on top once it has finished, before any of the user's code runs.
 */
#pragma once

#include "docker/root/identity.h"

/* Whether a mount of the engine's spec is a volume. */
gboolean gf_mounts_is_volume(const json_t *item);
/* A mount of that folder alone, with no devices and no set-user-ID; or -1. */
int gf_mounts_clone(int folder);

/*
 * Opens each tree, and leaves its placeholder in the spec: for a file, `placeholder`. The result is
 * for the function below. `engine` is its socket.
 */
GPtrArray *gf_mounts_prepare(json_t *spec, const GfLease *lease, const char *engine,
                             const char *placeholder, GError **error);

/*
 * `process` is the container's first, in /proc, and `root` its /. No file of the image's, nor of
 * these mounts, is then a device or set-user-ID. It may change the working folder, or exit.
 */
gboolean gf_mounts_attach(const GPtrArray *mounts, int process, int root, const GfIdentity *user,
                          GError **error);
