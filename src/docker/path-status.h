/* A file of a container's, as `docker cp` is told of it. */
#pragma once

#include "base/json.h"

#include <sys/stat.h>

/* What the engine would put in X-Docker-Container-Path-Stat. `link` is where one leads, or "". */
json_t *gf_path_status(const char *name, const struct stat *status, const char *link);
