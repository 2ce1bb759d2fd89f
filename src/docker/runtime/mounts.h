/*
 * The user's binds and volumes. As it sets a container up, the runtime makes files and follows
 * links as root, so it must meet nothing that the user controls. It mounts placeholders, and the
 * real trees go on top once it has finished, before any of the user's code runs.
 */
#pragma once

#include "model/lease.h"

/* Makes the folders that the runtime and the engine rely on root's alone, or says why it cannot. */
gboolean gf_mounts_seal_image(const char *rootfs, GError **error);

/*
 * Opens each tree, and leaves its placeholder in the spec: for a file, `placeholder`. The result is
 * for the function below. `engine` is its socket.
 */
GPtrArray *gf_mounts_prepare(json_t *spec, const GfLease *lease, const char *engine,
                             const char *placeholder, GError **error);

/*
 * Joins the mount namespace of a process, but keeps the node's /. Returns the container's, or -1.
 */
int gf_mounts_enter(int process, GError **error);
/* After that. No file of the image's, nor of these, is then a device or set-user-ID. */
gboolean gf_mounts_attach(const GPtrArray *mounts, int root, const GfCaller *user, GError **error);
