/* The guard's hold on the container that runs one build: see docker/builder/builder.h. */
#pragma once

#include "docker/proxy/call.h"

/* The user's volume for Buildah's layers. */
#define GF_BUILD_VOLUME "gpufence-build-cache"

typedef struct {
    GfCall *call;
    char *id;
    int channel, output;
} GfBuildContainer;

/* Makes and starts it, with those of the call's parameters that are a container's. */
GfBuildContainer *gf_build_container_start(GfCall *call, GError **error);
/* Ends it, and removes it with its scratch space. */
void gf_build_container_free(GfBuildContainer *container);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfBuildContainer, gf_build_container_free)
