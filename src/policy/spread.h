/* How a job may be spread over nodes, and what it then takes beyond its GPUs' shares. */
#pragma once

#include "policy/footprint.h"

/* The next larger node count at which the busiest node has less to do. 0 if there is none. */
gint64 gf_spread_wider(const GfDemand *demand, gint64 nodes);

/* The fewest nodes from `nodes` on that can hold the job, as Slurm prefers. 0 if none can. */
gint64 gf_spread_narrowest(const GfDemand *demand, const GArray *candidates, gint64 nodes);

/* Ways to hold the job to `nodes`, from none up to the most even. Returns how many there are. */
#define GF_SPREAD_MAX_PINS 4
guint gf_spread_list_pins(const GfDemand *demand, gint64 nodes, GfPins *ways);

/*
 * The most by which the job, so pinned, can exceed on one such node its own GPUs' part of `kept`.
 * FALSE if it cannot run there. A shard or an MPS slice earns its fraction of a GPU's part, or all
 * of it if `parts_count_whole`.
 */
gboolean gf_spread_excess(const GfDemand *demand, GfPins pins, const GfCandidate *where,
                          GfAmount kept, gboolean parts_count_whole, GfAmount *excess);

/* The part of `kept` that goes with `gpus`, or else with the demand's shards or MPS. */
GfAmount gf_spread_earned(const GfDemand *demand, const GfNodeType *shape, GfAmount kept,
                          gint64 gpus);

/* The GPUs of a node that a job leaves not free: its whole ones, or those that its parts need. */
gint64 gf_spread_gpus_taken(const GfDemand *demand, const GfNodeType *shape, gint64 whole);
