/* What the submit policy makes of a job. */
#pragma once

#include "model/config.h"
#include "model/submit.h"

/* Counts to which the policy fixes a request that left them open. 0 leaves one as it is. */
typedef struct {
    gint64 nodes, tasks_per_node, gpus_per_node;
} GfPins;

typedef enum {
    GF_RULING_ACCEPT,
    GF_RULING_WARN,
    GF_RULING_REFUSE,
} GfDecision;

typedef struct {
    GfDecision outcome;
    GPtrArray *messages; /* for the user, a line each */
    char *doubt;         /* for the log: why the policy could not be applied; or NULL */

    /* Changes to a job that is accepted. */
    char *partitions;     /* those of its list that take it; NULL if all do */
    char *excluded_nodes; /* on which it could strand GPUs; or NULL */
    GfPins pins;
    gint64 cpus_per_task; /* in place of CPUs for each GPU; else 0 */
    gint64 tasks;         /* in all, in place of --ntasks-per-gpu; else 0 */
    gint64 gpus;          /* in all, where only that option named them; else 0 */
    GfJobDefaults memory; /* a default that is written into the job; all 0 if none is */
    char *gpu_type;       /* of `pins.gpus_per_node`; or NULL */
    GfAmount charge;      /* on each node, or for each task */
    gboolean is_per_task; /* which of the two */
    gboolean has_gres;    /* of its own */
} GfRuling;

void gf_ruling_free(GfRuling *ruling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfRuling, gf_ruling_free)

/* The most severe outcome among the rulings on a job's components. */
GfDecision gf_rulings_outcome(const GPtrArray *rulings);
