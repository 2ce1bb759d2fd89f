/* Whether the Slurm that is installed on a machine would load gpufence's plugins. */
#pragma once

#include "model/snapshot.h"

#define GF_SUBMIT_PLUGIN "job_submit_gpufence.so"

/* Adds each host on which slurm.conf has a controller, backups included. */
void gf_plugins_list_controllers(const GfConfig *config, GPtrArray *hosts);

/* Whether the host named `own` is among those; and whether slurm.conf knows of no other host. */
gboolean gf_plugins_is_controller(const GfConfig *config, const char *own);
gboolean gf_plugins_is_whole_cluster(const GfConfig *config, const char *own);

/* The folders that Slurm searches here: PluginDir, else its default. None if that is not known. */
GPtrArray *gf_plugins_folders(const GfSnapshot *snapshot);

/* The path of the first file of that name in those folders, or NULL. It starts with `root`. */
char *gf_plugins_find(const GfSnapshot *snapshot, const char *root, const char *name);

/* Why the plugin of ours at `path` would not work once Slurm is restarted, or NULL if it would. */
char *gf_plugins_misfit(const GfSnapshot *snapshot, const char *root, const char *path);

/* Adds a GfPluginFault for each line of Slurm's files that this machine cannot honour. */
void gf_plugins_list_faults(const GfSnapshot *snapshot, GPtrArray *faults);
