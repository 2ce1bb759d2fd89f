/* What a partition gives a job unasked, for which the job is not to blame. */
#pragma once

#include "model/config.h"
#include "model/settings.h"

/* It holds no pointers, and so may outlive the configuration. All zeros gives nothing unasked. */
typedef struct {
    gboolean whole_nodes, whole_sockets, all_memory;
    GfJobDefaults defaults;
    gboolean own_cores; /* while such a job runs, no core of its node is shared */
} GfHandout;

/* `partition` may be NULL. */
GfHandout gf_handout_of(const GfPartition *partition);

/* What a job has on a node, and that node's size. */
typedef struct {
    gint64 gpus, cpus, memory;
    gint64 node_memory, socket_cpus; /* each may be GF_UNKNOWN */
    GfShare share;
} GfHeld;

/* Whether a job would hold that many CPUs had it asked for none; that much memory. */
gboolean gf_handout_gives_cpus(const GfHandout *handout, const GfHeld *held);
gboolean gf_handout_gives_memory(const GfHandout *handout, const GfHeld *held);
