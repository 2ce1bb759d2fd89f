/* Paths as texts. Nothing here looks at a file. */
#pragma once

#include <glib.h>

/* Whether a clean absolute path is `folder`, or below it. */
gboolean gf_path_is_within(const char *path, const char *folder);
/* Absolute, and without ".", ".." or doubled slashes. Links are not followed. */
char *gf_path_clean(const char *path);
/* Whether a user may mount something there: the runtime relies on /dev, /proc and /sys, as root. */
gboolean gf_path_takes_mounts(const char *path);
