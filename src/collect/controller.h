/* Asks the controller, by way of the helper program that links libslurm. */
#pragma once

#include "model/cluster.h"

/* `conf` may be NULL. `timeout` is how many seconds the controller has to begin answering. */
GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error);
