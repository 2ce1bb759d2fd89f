/*
 * The places in an image that the runtime and the engine rely on, as root. Each function takes the
 * container's files with the ids that they have on disk, and fails if such a place is a link.
 */
#pragma once

#include "ledger/types/lease.h"

/* For a container that runs as the caller: makes those folders root's alone. */
gboolean gf_seal_for_caller(const char *rootfs, GError **error);
/* For one whose root owns / and /etc: makes /dev, /proc and /sys impossible to move. */
gboolean gf_seal_for_map(const char *rootfs, GError **error);

/* After gf_seal_for_caller(): gives the caller a home, and a line in a plain /etc/passwd. */
void gf_seal_add_account(const char *rootfs, const GfCaller *caller);
