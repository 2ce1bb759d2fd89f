/* Exclusive locks, with a limit on the wait. Waiting uses SIGRTMIN, so it is not for plugins. */
#pragma once

#include <glib.h>

/* flock(). Waits in the kernel's queue for `seconds` at most. */
gboolean gf_lock_within(int descriptor, guint seconds);

/* The same for one byte of a file that is open for writing. With 0 seconds it does not wait. */
gboolean gf_lock_byte(int descriptor, gint64 offset, guint seconds);
void gf_unlock_bytes(int descriptor);
/* Whether another descriptor has that lock. */
gboolean gf_byte_is_locked(int descriptor, gint64 offset);
