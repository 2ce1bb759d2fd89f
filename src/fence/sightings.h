/* Turns what the kernel saw into events. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

/* For a GF_WHY_..., "it is in no job" or the like. */
const char *gf_sighting_reason(guint why);
/* From device number to file. It borrows from the cards. */
GHashTable *gf_sightings_name_files(const GPtrArray *cards);
GfEvent *gf_sighting_to_event(const struct gf_sighting *sighting, __u32 pid, GHashTable *names);

/*
 * Takes the kernel's sightings: into the log, and to the jobs that they concern. Those that concern
 * a job which cannot be claimed now stay in the kernel.
 */
void gf_sightings_collect(const GfKernel *kernel, GfLedger *ledger);

/*
 * What to tell a job of the denials that it has not been told of, a line each. The caller holds the
 * job's lock. `kernel` and `gpu_list` may be NULL.
 */
GPtrArray *gf_sightings_tell(const GfKernel *kernel, const GfGpuList *gpu_list, GfEntry *entry);
