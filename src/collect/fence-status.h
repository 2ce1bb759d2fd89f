/* Finds what the fence covers on this machine, from the ledger. */
#pragma once

#include "model/snapshot.h"

/*
 * NULL if no mode has been set since the machine booted, and no plugin is at fault. Only root
 * learns of every gap.
 */
GfFenceStatus *gf_fence_status_read(const GfSnapshot *snapshot);
