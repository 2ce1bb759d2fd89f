/* Finds a machine in Slurm's files: which node it is, and which GPUs it has. */
#pragma once

#include "model/snapshot.h"

/* Adds this machine's GPUs to a parsed snapshot, without their holders. `node` may be NULL. */
void gf_hardware_read(GfSnapshot *snapshot, const char *node);

/* Gives a parsed snapshot a machine with its GPUs, and nothing else. Takes `node`. */
void gf_hardware_find_gpus(GfSnapshot *snapshot, char *node, const char *root);
/* Names the snapshot's machine, and adds the files that gres.conf lists for it. Takes `node`. */
void gf_hardware_set_node(GfSnapshot *snapshot, char *node, const char *root);

/* Slurm's PluginDir, or NULL if neither the files nor the controller say. */
const char *gf_hardware_plugin_path(const GfSnapshot *snapshot);

char *gf_hardware_hostname(const char *root);
/* $SLURMD_NODENAME; else the node that slurmd would pick by the host's name; else that name. */
char *gf_hardware_node_by_host(const GfConfig *config, const char *root);
