/* Gives the files of a tree new owners, as root. It follows no link, whatever changes meanwhile. */
#pragma once

#include "base/base.h"

#include <sys/stat.h>

/* Changes the uid and gid in `status`, and returns TRUE; or leaves the file alone. */
typedef gboolean (*GfOwnerRule)(struct stat *status, gconstpointer data);

/*
 * Judges each file in the folder `judged`, and changes the one with its path in `changed`. A folder
 * comes after what it holds. A file that cannot be changed is passed over.
 */
void gf_owners_change(int judged, int changed, GfOwnerRule rule, gconstpointer data);
