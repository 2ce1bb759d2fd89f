/* Keeps the Docker guard running while the site wants it, and has the engine swept. */
#pragma once

#include "model/settings.h"

typedef struct GfGuard GfGuard;

GfGuard *gf_guard_new(void);
/* The guard ends with the daemon. The connections that it has go on. */
void gf_guard_free(GfGuard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfGuard, gf_guard_free)

/* For each tick. `settings` may be NULL. */
void gf_guard_tend(GfGuard *guard, const GfGuardSettings *settings);
