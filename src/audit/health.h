/* Whether a node's errors are reason to drain it. */
#pragma once

#include "rules/drain-reason.h"
#include "rules/rules.h"

typedef struct {
    char *node;
    GPtrArray *errors;  /* the names of the rules with an error on the node */
    GPtrArray *own;     /* of those, the ones that the site drains for, less the next two kinds */
    GPtrArray *common;  /* and the ones that Slurm's files alone give to too many nodes */
    GPtrArray *unsure;  /* and the ones that may come of a wrong guess at Slurm's numbering */
    GPtrArray *skipped; /* the rules that lacked some evidence */
    GPtrArray *gaps;    /* what the fence says, while it does not hold some job to its GPUs */
    char *doubt;        /* why "no error" would say little, or NULL */
    gboolean may_drain;
    guint limit; /* how many nodes may be drained at once */
} GfHealth;

/* `snapshots` holds one, which is parsed and has a machine. */
GfHealth *gf_health_new(const GPtrArray *snapshots);
void gf_health_free(GfHealth *health);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfHealth, gf_health_free)
