/* Saved output of `scontrol show node`, `show job` and `show config`, with or without -d and -o. */
#pragma once

#include "model/snapshot.h"

/* Whether a text, or its start, is such output. */
gboolean gf_saved_recognize(const char *text);

/* Adds the records in `text` to the snapshot's cluster. What is ambiguous becomes a doubt. */
gboolean gf_saved_read(GfSnapshot *snapshot, const char *path, const char *text, GError **error);
