/* The release of Slurm that a plugin was built for, read from its file: none of its code runs. */
#pragma once

#include "model/release.h"

/* GF_RELEASE_UNKNOWN unless the file is a Slurm plugin for this kind of machine. */
GfRelease gf_plugin_release(const char *path);
