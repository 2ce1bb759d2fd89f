/* An exclusive flock(), with a limit on the wait. */
#pragma once

#include <glib.h>

/* Waits in the kernel's queue for `seconds` at most. It uses SIGRTMIN, so it is not for plugins. */
gboolean gf_lock_within(int descriptor, guint seconds);
