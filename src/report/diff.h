/* Unified diff hunks, straight from edits: nothing needs comparing. */
#pragma once

#include "model/finding.h"

/*
 * One file's part of a patch. `edits` holds GfEdit for `source`, sorted by their start, and not
 * overlapping. No line with a password is shown: a change to one becomes a comment.
 */
void gf_diff_append_file(GString *out, const char *name, const GfSource *source,
                         const GPtrArray *edits, gboolean remains);
/* The text that those edits give. */
char *gf_diff_apply(const GfSource *source, const GPtrArray *edits);

/*
 * Findings may share an edit, or want different ones in one place. Of some edits of one file, puts
 * in `kept` those that can be made together, sorted. Returns how many lost out.
 */
guint gf_diff_reconcile(GPtrArray *edits, GPtrArray *kept);

/* A line for people, which patch(1) passes over. */
void gf_diff_append_comment(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
