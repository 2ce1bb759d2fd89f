/* Whether the holders of GPUs use them. */
#pragma once

#include "model/machine.h"

/*
 * Sets the activity and memory of each hold in `machine`, which needs only its GPUs and holders.
 * Fails if a driver does not answer within `timeout` seconds; what it did not say stays unknown.
 */
gboolean gf_usage_read(GfMachine *machine, guint timeout, GError **error);
