/*
 * What the container of a `docker build` has beyond any other: a user namespace whose root is the
 * caller, and in which it may mount. gpufenced cannot start Buildah itself, as its own sandbox
 * would hold for each step of the build.
 */
#pragma once

#include "docker/runtime/spec.h"

/*
 * Completes a spec that has been confined. It also replaces this process's standard streams, which
 * the container inherits, by a channel and a pipe to the guard.
 */
gboolean gf_builder_prepare(json_t *spec, const GfLease *lease, const GfGuardSettings *settings,
                            GError **error);
