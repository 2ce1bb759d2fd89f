/* The submit policy on `scontrol update`. */
#pragma once

#include "policy/site.h"

/* What an update of a job would change. The plugin cannot see the rest of the job. */
typedef struct {
    const char *user;
    const char *partitions; /* the new ones, or NULL */
    gboolean size;          /* its nodes, tasks, CPUs, memory or GRES */
    gboolean placement;     /* its constraint, or its list of nodes */
    gboolean account, qos, reservation;
} GfJobUpdate;

/* Why the update could take a job past the policy, or NULL if it could not. */
const char *gf_update_objection(const GfSite *site, const GfJobUpdate *update);
