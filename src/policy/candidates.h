/* The nodes of a partition on which Slurm might put a job, whatever its size. */
#pragma once

#include "policy/demand.h"

typedef struct {
    const GfQueue *queue;
    const GfNodeType *shape;
    gint64 count;
    gboolean is_required; /* --nodelist names one of them */
} GfCandidate;

/* An array of GfCandidate. In doubt, a node is among them. */
GArray *gf_candidates_find(const GfSite *site, const GfQueue *queue, const GfDemand *demand);

/* How many nodes they are. One in several partitions counts once for each. */
gint64 gf_candidates_count(const GArray *candidates);

/* Whether a node with a comma list of features can be a part of a job with this --constraint. */
gboolean gf_constraint_admits(const char *constraint, const char *features);
