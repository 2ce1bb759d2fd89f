/* A container's devices. Both Slurm's denials and the runtime's own list must hold for it. */
#pragma once

#include "docker/runtime/spec.h"

/* Mounts the grant's device files, and allows them. */
void gf_filter_write_spec(json_t *spec, const GfContainerGpus *given, gboolean infiniband);
/* Before the runtime makes the container, once its cgroup is there. */
gboolean gf_filter_keep_slurms(const GfLease *lease, GError **error);
/* After it, with the container's /. */
gboolean gf_filter_finish(const GfLease *lease, int root, GError **error);
