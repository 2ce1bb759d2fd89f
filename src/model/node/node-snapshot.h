/*
 * A snapshot as it would be if its machine were the whole cluster, at a cost that the cluster's
 * size does not change.
 */
#pragma once

#include "model/snapshot.h"

/* What the node snapshots of many machines are cut from. */
typedef struct {
    const GfConfig *config;
    GHashTable *hosts; /* from gf_node_snapshot_index_hosts() */
    const GfSnapshot
        *cluster_snapshot;       /* which has the cluster, if the machines' own snapshots do not */
    const GfClusterIndex *index; /* of that */
} GfWholeCluster;

/* From each host name to its GfNode. */
GHashTable *gf_node_snapshot_index_hosts(const GfConfig *config);

/* It borrows nearly all that it has. */
typedef struct {
    GfSnapshot snapshot;
    GfConfig config;
    GfNode node;
    GfNodeSpec spec;
    GfNodeGroup group;
    GfCluster cluster;
    GPtrArray *arrays, *blocks; /* what it owns */
} GfNodeSnapshot;

/* `snapshot` has a machine, and the files of which `whole` has the configuration. */
GfNodeSnapshot *gf_node_snapshot_new(const GfWholeCluster *whole, const GfSnapshot *snapshot);
void gf_node_snapshot_free(GfNodeSnapshot *node_snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfNodeSnapshot, gf_node_snapshot_free)
