/* Sorts millions of positions by a number, in time that grows no faster than they do. */
#pragma once

#include <glib.h>

/* Returns FALSE for a position that is to be left out. */
typedef gboolean GfOrderKey(guint32 position, gconstpointer data, guint32 *key);

/* 0 to `count` - 1, as guint32. */
GArray *gf_order_new(guint count);
/* A new array of those `positions` that have a key, the least first. Equals keep their order. */
GArray *gf_order_by(const GArray *positions, GfOrderKey *key_of, gconstpointer data);
