/* The guard's socket. Each connection gets a process of its own, so that none can stall another. */
#pragma once

#include "base/base.h"

/* Splits off root's part, becomes `account` for good, and accepts. Returns only if that fails. */
gboolean gf_listener_run(int socket, const char *account, GError **error);
