/* Parses a snapshot's sources into its configuration, following Include lines. */
#pragma once

#include "conf/slurm/conf-folder.h"

/*
 * Sets `snapshot->config`. Included files that the snapshot lacks are read through `folder`, which
 * is NULL for a saved snapshot. Never fails: whatever is wrong becomes one of the problems.
 */
void gf_conf_parse(GfSnapshot *snapshot, GfConfFolder *folder);

/*
 * Reads and parses a slurm.conf with the files beside it, into a snapshot with default settings.
 * `path` is NULL for this machine's own. `release` may be NULL.
 */
GfSnapshot *gf_conf_read(const char *path, const char *release);

/* Sets `config` to a part of `whole`, from whose files the snapshot's differ only in gres.conf. */
void gf_conf_parse_part(GfSnapshot *snapshot, const GfConfig *whole, const GPtrArray *nodes);

/* A NodeName line for each kind of dynamic node in `cluster` that `config` does not declare. */
char *gf_conf_write_dynamic_lines(const GfConfig *config, const GfCluster *cluster);

/* The steps after reading: slurm.conf's nodes and partitions, then gres.conf's records. */
void gf_conf_build_nodes(GfConfig *config);
void gf_conf_add_dynamic_nodes(GfConfig *config, const GfSnapshot *snapshot);
/* Adds the nodes of one more line, which inherits nothing. */
void gf_conf_add_node_line(GfConfig *config, const GfStatement *line);
/* `cluster` may be NULL. Its partitions are added, or set beside those of slurm.conf. */
void gf_conf_build_partitions(GfConfig *config, const GfCluster *cluster);
/* Fills `running_lines`, after slurm.conf's partitions are built. */
void gf_conf_read_running(GfConfig *config, const GfCluster *cluster);
void gf_conf_build_gres(GfConfig *config);

/* The steps that only add problems. The last needs gres.conf's records. */
void gf_conf_check_values(GfConfig *config);
void gf_conf_check_clashes(GfConfig *config);
void gf_conf_check_gpu_values(GfConfig *config);
