/* Looks at many nodes at once. The controller is asked here, and not by each of them. */
#pragma once

#include "collect/collect.h"

typedef struct {
    const char *nodes;         /* a host list, or "all" for each node with GPUs */
    const char *clush_options; /* or NULL */
    guint timeout;             /* seconds for each node */
    void (*progress)(const char *what, gint64 done, gint64 total);
} GfGathering;

/*
 * First the cluster snapshot: this machine's files and the controller's records, parsed, with
 * `absences`. Then an unparsed snapshot of each node that answered, in natural order.
 */
GPtrArray *gf_gather(const GfCollectOptions *request, const GfGathering *gathering, GError **error);
