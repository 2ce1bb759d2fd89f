/* When is an idle GPU out of reach? */
#pragma once

#include "model/settings.h"

/* What is free on a node. CPUs or memory that the scheduler does not run out of are GF_UNKNOWN. */
typedef struct {
    gint64 gpus, cpus, memory;
} GfFree;

typedef struct {
    gint64 gpus;
    gboolean by_cpus, by_memory; /* which of them strands that many */
} GfStranding;

/* The free GPUs, less those that the free CPUs and memory can still give a share. */
GfStranding gf_stranding(GfFree free, GfShare share);

/* Whether a job with these resources holds more of what ran out than its GPUs' shares. */
gboolean gf_stranding_blames(GfStranding stranding, GfShare share, gint64 gpus, gint64 cpus,
                             gint64 memory);

/* What the policy keeps for each GPU of an empty node: its share, as far as the node has it. */
GfShare gf_share_kept(GfShare share, GfFree node);
