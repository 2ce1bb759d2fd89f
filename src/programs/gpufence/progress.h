/* A progress bar on standard error, where that is a terminal. */
#pragma once

#include <glib.h>

/* Draws it, at most ten times a second. With a `total` of 0 it shows `done` alone. */
void gf_progress(const char *what, gint64 done, gint64 total);
/* Erases it. */
void gf_progress_end(void);
