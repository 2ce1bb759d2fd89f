/* Runs one of Slurm's commands. */
#pragma once

#include "model/base.h"

/* Its output; or else the first line of its complaints. A NULL `environment` is this process's. */
char *gf_command_output(const char *const *words, char **environment, GError **error);
