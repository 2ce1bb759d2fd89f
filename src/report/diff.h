/* Unified diff hunks, straight from edits: nothing needs comparing. */
#pragma once

#include "model/finding.h"

/* `edits` holds GfEdit for `source`, sorted by their start, and not overlapping. */
void gf_diff_append_hunks(GString *out, const GfSource *source, const GPtrArray *edits);
