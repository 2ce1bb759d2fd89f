/* Looks at many nodes at once. The controller is asked here, and not by each of them. */
#pragma once

#include "collect/collect.h"

/* The program through which the nodes are reached. */
typedef enum {
    GF_VIA_CLUSH,
    GF_VIA_SSH,
    GF_VIA_SRUN,
    GF_VIA_LOGIN, /* clush, or where that is not installed, ssh */
    GF_VIA_ANY,   /* likewise; and without clush, a job on each node that ssh does not get into */
} GfVia;
/* Of the first three. */
extern const char *const gf_via_names[];

typedef struct {
    const char *nodes; /* a host list, or "all" for each node with GPUs */
    GfVia via;
    const char *options; /* for that program, as a shell would split them; or NULL */
    guint timeout;       /* seconds for each node, and as many again for a job to start */
    void (*progress)(const char *what, gint64 done, gint64 total); /* or NULL */
} GfGathering;

/*
 * First the cluster snapshot: this machine's files and the controller's records, parsed, with
 * `absences`. Then an unparsed snapshot of each node that answered, in natural order.
 */
GPtrArray *gf_gather(const GfCollectOptions *request, const GfGathering *gathering, GError **error);
