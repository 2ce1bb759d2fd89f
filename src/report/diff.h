/* Unified diff hunks, straight from edits: nothing needs comparing. */
#pragma once

#include "model/finding.h"

/* `edits` holds GfEdit for `source`, sorted by their start, and not overlapping. */
void gf_diff_append_hunks(GString *out, const GfSource *source, const GPtrArray *edits);
/* The text that those hunks would give. */
char *gf_diff_apply(const GfSource *source, const GPtrArray *edits);

/*
 * Findings may share an edit, or want different ones in one place. Of some edits of one file, puts
 * in `kept` those that can be made together, sorted. Returns how many lost out.
 */
guint gf_diff_reconcile(GPtrArray *edits, GPtrArray *kept);

/* The two lines that come before a file's hunks. */
void gf_diff_append_names(GString *out, const char *name, gboolean existed, gboolean remains);
/* A line for people, which patch(1) passes over. */
void gf_diff_append_comment(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
