/*
 * A container's users, from its start to its end. Where the lease asks for the image's user, the
 * container gets a user namespace and its files the same map. In any doubt it runs as the caller.
 */
#pragma once

#include "docker/root/identity.h"
#include "docker/runtime/layers.h"
#include "model/settings.h"

typedef struct {
    GfUserMap *map;
    GfIdentity identity;
    char *rootfs;
    GfLayers *layers; /* NULL if they cannot be mounted again */
    char *note;       /* for the user: why they are not */
} GfUsers;

void gf_users_init(GfUsers *users, const GfCaller *caller);
void gf_users_clear(GfUsers *users);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfUsers, gf_users_clear)

/* Before the site's runtime makes the container: readies its files, which `rootfs` must name. */
gboolean gf_users_prepare(GfUsers *users, const GfLease *lease, const GfGuardSettings *settings,
                          const json_t *spec, GError **error);
/* After that: gives the container's root what the runtime has made. */
void gf_users_give_files(const GfUsers *users);
/* Last, before any of the user's code runs. */
gboolean gf_users_finish(const GfUsers *users, const char *container, GError **error);
/* Once the container's processes have ended. */
void gf_users_end(const char *container);
