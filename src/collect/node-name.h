/* Which of Slurm's nodes a machine is. */
#pragma once

#include "model/config.h"

/*
 * As gf_hardware_node_by_host(), but if no node has the host's name, the name that slurmd was
 * started with: the running one's, else the last that the fence knew of. Cloud tools name a node
 * so.
 */
char *gf_node_name_find(const GfConfig *config, const char *root);
