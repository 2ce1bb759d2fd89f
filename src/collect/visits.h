/* Asks nodes for their snapshots, through clush, ssh or srun, and keeps why one gave none. */
#pragma once

#include "collect/gather.h"

typedef struct {
    GfSnapshot *snapshot; /* the answer, unparsed */
    GfAbsenceCause cause; /* why there is none, */
    char *detail;         /* in its own words; or NULL */
    gboolean is_done;
} GfVisit;

typedef struct GfVisits GfVisits;

/* Runs `script` on each of `nodes`. The other arguments must outlive the result. */
GfVisits *gf_visits_make(const GfSnapshot *cluster_snapshot, const GPtrArray *nodes,
                         const char *script, const GfGathering *gathering, GError **error);
void gf_visits_free(GfVisits *visits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfVisits, gf_visits_free)

/* Nodes on one host share a login's. */
GfVisit *gf_visits_find(const GfVisits *visits, const char *node);
/* A sentence, if jobs were submitted that the user did not ask for; else NULL. */
char *gf_visits_notice(const GfVisits *visits);
