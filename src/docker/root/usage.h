/*
 * How much of the engine's disk a container's or volume's files take. Their user can change them at
 * any moment, so no link is followed, no mount is entered, and no file is read. These need root.
 */
#pragma once

#include "ledger/types/lease.h"

/*
 * In bytes; or, if that is more, as the same share of the disk as it has of the disk's inodes. A
 * folder that is too deep to walk counts as the whole disk. One that is missing takes nothing.
 */
gint64 gf_usage_of_folder(const char *path);
/* Of the files that the container's processes have open, and that no longer have a name. */
gint64 gf_usage_of_deleted(const GfLease *lease, const char *engine_folder);

/* Frees what fallocate() has reserved there and nothing has written. No file's content changes. */
void gf_usage_free_reserved(const char *path);
