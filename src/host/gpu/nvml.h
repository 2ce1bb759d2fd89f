/*
 * What only NVIDIA's library knows: who computes, with how much memory, and MIG instances' names.
 */
#pragma once

#include "model/config.h"
#include "model/node/machine.h"

/*
 * Adds to the machine's GPUs and holds. Does nothing where the library is absent, and asks only
 * about GPUs that have holders, or MIG instances yet to be named. Fails if the library is there and
 * does not answer in time.
 */
gboolean gf_nvml_annotate(GfMachine *machine, guint timeout, GError **error);
/* The same for the UUID of each GPU and MIG instance that has none, even if that starts a GPU up.
 */
gboolean gf_nvml_name(GfMachine *machine, guint timeout, GError **error);

/* What the driver's samples say of one whole GPU. */
typedef struct {
    GfGpu *gpu;
    gint64 newest;      /* the time of the last sample that was read; 0 at first */
    GfYesNo has_worked; /* since then. Unsure unless the samples reach back that far */
    gint64 memory;      /* all that the card has, in MiB; 0 if it is not known */
} GfGpuLoad;

/* Updates each GfGpuLoad, unless NVML fails. It starts up a GPU that nobody has open. */
void gf_nvml_sample(const GPtrArray *loads, guint timeout);
