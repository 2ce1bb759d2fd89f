/* One job's rows in the kernel's maps. Whoever changes them holds that job's lock. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* The key for a cgroup's path. */
struct gf_place gf_place_of(const char *path);

/* These three take an entry that has a cgroup. `settings` may be NULL. */
gboolean gf_grant_is_current(const GfKernel *kernel, const GfEntry *entry,
                             const GfSettings *settings);
/* FALSE if the grant does not fit the map. */
gboolean gf_grant_put(const GfKernel *kernel, const GfEntry *entry, const GfSettings *settings);
/* Does nothing if `kernel` is NULL, or the entry has no cgroup. */
void gf_grant_delete(const GfKernel *kernel, const GfEntry *entry);

#define GF_ENTRY_WAS_LOST                                                                          \
    "the record of job %" PRId64 " was lost, and was rebuilt from the kernel's copy"

/* The entry that a grant was made from, as far as it tells. */
GfEntry *gf_grant_to_entry(const struct gf_place *place, const struct gf_grant *grant,
                           const GfGpuList *gpu_list);

/* The keys of the map of owners that a job needs, as an array of struct gf_owner. */
GArray *gf_owners_of(const GfEntry *entry);
/* From the prolog on, as the site's own prolog may start an MPS server before the first step. */
void gf_owners_put(const GfKernel *kernel, const GfEntry *entry);
/* For a job that shares its GPUs with no other. */
void gf_owners_delete(const GfKernel *kernel, const GfEntry *entry);
