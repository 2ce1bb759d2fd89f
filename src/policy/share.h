/* Chooses a GPU's share, from gpufence.conf and the partitions' defaults. */
#pragma once

#include "model/config.h"
#include "model/share.h"

/* In one partition: what gpufence.conf sets, else the partition's `defaults`, else our default. */
GfSourcedShare gf_share_in(const GfSettings *settings, const char *partition,
                           const GfJobDefaults *defaults);

/*
 * On a node with that many GPUs, above 0, and of that `size`: the smallest of its partitions'. A
 * partition's default counts only as far as the node has it for each GPU, so that a default that is
 * too large strands nothing while no job runs.
 */
GfSourcedShare gf_share_on_node(const GfSettings *settings, const GfConfig *config,
                                const GPtrArray *partitions, gint64 gpus, GfAmount size);

/* Counts one more node in an array of GfShareCount. */
void gf_share_count(GArray *counts, GfSourcedShare sourced);
