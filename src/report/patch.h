/* The findings' edits as one patch. An edit can bring another fault to light, so it has rounds. */
#pragma once

#include "model/finding.h"
#include "model/snapshot.h"

typedef struct GfPatch GfPatch;

/* For the findings at `level` or above. */
GfPatch *gf_patch_new(GfSeverity level);
void gf_patch_free(GfPatch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPatch, gf_patch_free)

/*
 * Makes an audit's edits in the sources of the snapshots that it is of, whose `config` it clears.
 * Returns whether there were any, and so whether to audit again.
 */
gboolean gf_patch_add_round(GfPatch *patch, const GfAudit *audit, const GPtrArray *snapshots);

/* Nothing if no file has changed. `last` is the audit of the patched files. */
void gf_patch_write(GString *out, const GfPatch *patch, const GfAudit *last,
                    const GfSnapshot *first);
