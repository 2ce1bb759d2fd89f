/* What the guard and the container of a `docker build` agree on. */
#pragma once

/* The container's two volumes. The first outlives the build. */
#define GF_BUILD_CACHE "/cache"
#define GF_BUILD_SCRATCH "/var/tmp"
