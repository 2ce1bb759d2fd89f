/* One copy of each of Slurm's files, however many nodes' snapshots have it. */
#pragma once

#include "model/snapshot.h"

/* A table from a digest to its GfSource. */
GHashTable *gf_source_pool_new(void);

/* Equal only for sources that are equal in every field. */
char *gf_source_digest(const GfSource *source);

/* Moves the snapshot's sources into the pool, and lets it borrow them. It must be unparsed. */
void gf_source_pool_share(GHashTable *pool, GfSnapshot *snapshot);
