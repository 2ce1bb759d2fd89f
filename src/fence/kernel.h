/*
 * The fence in the kernel: its program, its maps and their pins. All use of libbpf is behind this.
 */
#pragma once

#include "abi/fence.h"

#include <glib.h>

typedef enum {
    GF_MAP_CONFIG,
    GF_MAP_DEVICES,
    GF_MAP_GRANTS,
    GF_MAP_OWNERS,
    GF_MAP_PROGRAMS,
    GF_MAP_USERS,
    GF_MAP_PLACES,
    GF_MAP_GRANTED,
    GF_MAP_SIGHTINGS,
    GF_MAP_MISSED,
    GF_MAP_COUNT,
} GfMap;

typedef struct GfKernel GfKernel;

/* The fence that is up, or NULL. */
GfKernel *gf_kernel_open(void);
/* The same, with only the maps that a job's hooks use, and no scan. */
GfKernel *gf_kernel_open_for_job(void);
/*
 * This release's program, not yet in force: with the maps of `former`, or if that is NULL, empty.
 */
GfKernel *gf_kernel_load(const GfKernel *former, GError **error);
/* The same, empty, and in force in one open cgroup and below it, until it is freed. */
GfKernel *gf_kernel_load_into(int cgroup, GError **error);
/*
 * Puts a loaded program in force, in place of any other and with no gap between them, and pins it.
 */
gboolean gf_kernel_attach(GfKernel *kernel, GError **error);
/* Takes the fence down, and removes its pins. */
void gf_kernel_detach(void);
/* Leaves the fence as it is. */
void gf_kernel_free(GfKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfKernel, gf_kernel_free)

/* A table from key to value, both GBytes. */
GHashTable *gf_kernel_read(const GfKernel *kernel, GfMap map);
gboolean gf_kernel_get(const GfKernel *kernel, GfMap map, const void *key, void *value);
/* Gets a value, and deletes it in the same act. */
gboolean gf_kernel_take(const GfKernel *kernel, GfMap map, const void *key, void *value);
gboolean gf_kernel_put(const GfKernel *kernel, GfMap map, const void *key, const void *value);
void gf_kernel_delete(const GfKernel *kernel, GfMap map, const void *key);

/* Judges each open descriptor of a GPU. Returns a run of struct gf_held_resources, or NULL. */
GByteArray *gf_kernel_scan(const GfKernel *kernel);
