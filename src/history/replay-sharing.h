/* For a replay: what shared cores won, and which jobs they slowed. */
#pragma once

#include "history/replay-held.h"

typedef struct GfSharingMeters GfSharingMeters;

GfSharingMeters *gf_sharing_meters_new(GfLosses *losses);
void gf_sharing_meters_free(GfSharingMeters *meters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfSharingMeters, gf_sharing_meters_free)

/* Brings a node's meter up to `now`. Its jobs have held `all` since the last call. */
void gf_sharing_meters_advance(GfSharingMeters *meters, guint32 node, const GfHeldResources *all,
                               gint64 now);
/* After that: the job at `position` takes `own` on that node (1), or leaves it (-1). */
void gf_sharing_meters_move(GfSharingMeters *meters, guint32 node, guint32 position,
                            const GfHeldResources *own, int change);
/* Once all jobs have left, fills the losses' `crowded`. */
void gf_sharing_meters_finish(GfSharingMeters *meters);
