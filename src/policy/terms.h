/* The terms on which a job is accepted, so that it strands nothing wherever Slurm puts it. */
#pragma once

#include "policy/spread.h"

typedef struct {
    gint64 nodes;
    GfPins pins;
    GHashTable *barred;   /* the shapes that it must be kept off */
    GfAmount charge;      /* on each node. One amount covers them all, as Slurm may choose any */
    gint64 cpus_per_task; /* in place of CPUs for each GPU; else 0 */
    gboolean has_claims;  /* some node is large enough for the job's part */
    GPtrArray *queues;    /* in which they can be met */
    gboolean can_be_met;
} GfTerms;

/*
 * For `reject` or `reserve`, on `nodes` of the candidates. `reserve` takes more nodes if only they
 * can pay. Terms that cannot be met bar no shape, and their charge covers every one.
 */
GfTerms gf_terms_find(const GfDemand *demand, const GArray *candidates, gint64 nodes,
                      GfResponse response);
void gf_terms_clear(GfTerms *terms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfTerms, gf_terms_clear)

gboolean gf_terms_charge(const GfTerms *terms);

/* A host list of the barred nodes that the charge alone would not keep it off. NULL if none. */
char *gf_terms_list_barred(const GfTerms *terms);
