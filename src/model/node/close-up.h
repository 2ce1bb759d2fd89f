/*
 * A snapshot as it would be if its machine were the whole cluster, at a cost that the cluster's
 * size does not change.
 */
#pragma once

#include "model/snapshot.h"

/* What the close-ups of many machines are cut from. */
typedef struct {
    const GfConfig *config;
    GHashTable *hosts;           /* from gf_close_up_index_hosts() */
    const GfSnapshot *backdrop;  /* which has the cluster, if the machines' own snapshots do not */
    const GfClusterIndex *index; /* of that */
} GfPanorama;

/* From each host name to its GfNode. */
GHashTable *gf_close_up_index_hosts(const GfConfig *config);

/* It borrows nearly all that it has. */
typedef struct {
    GfSnapshot snapshot;
    GfConfig config;
    GfNode node;
    GfNodeSpec spec;
    GfNodeGroup group;
    GfCluster cluster;
    GPtrArray *arrays, *blocks; /* what it owns */
} GfCloseUp;

/* `snapshot` has a machine, and the files of which `panorama` has the configuration. */
GfCloseUp *gf_close_up_new(const GfPanorama *panorama, const GfSnapshot *snapshot);
void gf_close_up_free(GfCloseUp *close_up);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfCloseUp, gf_close_up_free)
