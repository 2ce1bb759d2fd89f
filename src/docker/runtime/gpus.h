/* The GPUs that a container is to have, and what NVIDIA's toolkit is told of them. */
#pragma once

#include "ledger/types/entry.h"
#include "ledger/types/lease.h"

typedef struct {
    const GfLease *lease;
    GPtrArray *cards; /* those of the lease's GPUs that the job has */
} GfContainerGpus;

void gf_container_gpus_init(GfContainerGpus *given, const GfLease *lease, const GfEntry *entry);
void gf_container_gpus_clear(GfContainerGpus *given);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfContainerGpus, gf_container_gpus_clear)

/*
 * Before a container starts: loads what CUDA needs of the driver and, for a site that
 * `has_toolkit`, learns the GPUs' UUIDs. Fails if the container would lack a GPU of its lease.
 */
gboolean gf_container_gpus_prepare(const GfContainerGpus *given, gboolean has_toolkit,
                                   GError **error);

/* A process's variables, with the grant's in place of any that would have the toolkit add devices.
 */
json_t *gf_container_gpus_environment(const GfContainerGpus *given, const json_t *asked);
