/*
 * The engine's overlay of a container's layers. The runtime mounts the same layers in its place,
 * with their ids mapped. On disk they keep the container's own ids, so the engine's sizes, copies
 * and removals stay right.
 */
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    char *rootfs;
    char *base;       /* the folder above all the layers */
    char *options;    /* the overlay's, with paths from `base` */
    gboolean is_used; /* the engine keeps the last start's mount through a restart */
} GfLayers;

/* Fails if `rootfs` is not an overlay of the kind that is known. */
GfLayers *gf_layers_find(const char *rootfs, GError **error);
void gf_layers_free(GfLayers *layers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLayers, gf_layers_free)

/*
 * Replaces the mount by one with the ids of a user namespace; for -1, with the ids that are on
 * disk. After a failure, there may be no mount.
 */
gboolean gf_layers_mount(const GfLayers *layers, int namespace, GError **error);
/* A descriptor of the layer that the container writes to, or -1. */
int gf_layers_open_upper(const GfLayers *layers);

/*
 * On the node's mount alone. The engine opens files there as root, such as /etc/passwd at an exec,
 * after it has resolved their paths itself. No link that is swapped in meanwhile is then followed.
 */
gboolean gf_layers_forbid_links(const char *rootfs);
/*
 * Makes the overlay with this device number read-only, also for whoever holds a descriptor of one
 * of its folders. Fails while a file is open for writing.
 */
gboolean gf_layers_freeze(const char *rootfs, dev_t device);
