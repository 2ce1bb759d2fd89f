/*
 * What only NVIDIA's library knows: who computes, with how much memory, and MIG instances' names.
 */
#pragma once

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
