/* Reads gpufence.conf. gpufence.conf(5) describes each key. */
#pragma once

#include "model/settings.h"

/* An unknown key fails, naming the nearest. */
GfSettings *gf_settings_read(const char *path, GError **error);
/* The same for the file of the machine at `root`. The defaults, if it has none. */
GfSettings *gf_settings_read_usual(const char *root, GError **error);
