/* The release of Slurm that a plugin was built for, read from its file: none of its code runs. */
#pragma once

#include "model/release.h"

/* GF_RELEASE_UNKNOWN unless the file is a Slurm plugin for this kind of machine. */
GfRelease gf_plugin_release(const char *path);

/* Whether a submit plugin loads in any Slurm, and works in its whole series. Early ones did not. */
gboolean gf_plugin_fails_open(const char *path);
