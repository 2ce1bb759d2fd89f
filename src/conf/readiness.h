/* Whether Slurm on this machine tells the fence of its jobs. */
#pragma once

#include "model/snapshot.h"

/* Fails, with the cause and its cure, unless jobs get cgroups and slurmd runs the SPANK plugin. */
gboolean gf_readiness_check(const GfSnapshot *snapshot, GError **error);
/* The first part of that alone. */
gboolean gf_readiness_check_cgroups(const GfSnapshot *snapshot, GError **error);
