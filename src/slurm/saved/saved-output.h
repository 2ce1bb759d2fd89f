/* Saved output of `scontrol show node`, `show job` and `show partition`: text or JSON. */
#pragma once

#include "model/snapshot.h"

/* Whether a text, or its start, is such text, with or without -d and -o. */
gboolean gf_saved_recognize(const char *text);

/*
 * Adds the records in `text` to the snapshot's cluster, and of `scontrol show config` the release
 * alone. What is ambiguous or cut short becomes a doubt.
 */
gboolean gf_saved_read(GfSnapshot *snapshot, const char *path, const char *text, GError **error);
