/* Finds Slurm's files on disk, and copies them into a snapshot as sources. */
#pragma once

#include "model/snapshot.h"

/* For all of a site's files together. */
#define GF_CONF_MAX_BYTES (64 << 20)

typedef struct {
    GfSnapshot *snapshot;
    const char *root;
    gsize bytes_loaded;
} GfConfFolder;

/* Sets `path` to the slurm.conf that Slurm would read on the machine at `root`, if it has one. */
gboolean gf_conf_locate(const char *root, char **path, GError **error);

/*
 * Adds a file as one of the three, taking `text` if the caller has read it already. The first
 * file's folder becomes the one to which all paths are relative.
 */
void gf_conf_folder_add(GfConfFolder *folder, GfRole role, const char *path, char *text);

/* Adds those of the three that are still lacking from beside slurm.conf. */
void gf_conf_folder_complete(GfConfFolder *folder);

/* Adds the file that an Include line names, found or not. `reading` holds the open files' paths. */
GfSource *gf_conf_folder_include(GfConfFolder *folder, const GfSource *from, const char *name,
                                 const GPtrArray *reading);

/* Whether a folder is that of this machine's own slurm.conf, so that its files are no copies. */
gboolean gf_conf_is_own_folder(const char *folder);

/* Adds a doubt, and returns TRUE, if a link on the way to `path` leads nowhere. */
gboolean gf_conf_note_lost_link(GfSnapshot *snapshot, const char *path);

/* Whether a path, free of links, is in slurmd's or sackd's cache of the controller's files. */
gboolean gf_conf_is_cached(const char *path);
