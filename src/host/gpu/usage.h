/* Whether the holders of GPUs use them. */
#pragma once

#include "model/node/machine.h"

/*
 * Sets the activity and memory of each hold in `machine`, which needs only its GPUs and holders,
 * or some of them. Fails if a driver does not answer within `timeout` seconds; what it did not say
 * stays unknown. The caller never opens a GPU, and must have no other thread.
 */
gboolean gf_usage_read(GfMachine *machine, guint timeout, GError **error);

/* The same on a captured machine, where there is no NVML to ask. */
void gf_usage_read_captured(GfMachine *machine, const char *root);
