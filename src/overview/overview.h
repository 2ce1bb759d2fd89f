/* Builds what `top` shows, on the census's count. */
#pragma once

#include "overview/types/overview.h"

/* Slurm's own limit is higher, but no machine comes near this. */
#define GF_OVERVIEW_MAX_GPUS 1024

/* What to show. Each text is NULL for all. */
typedef struct {
    const char *partitions, *models; /* comma lists */
    const char *nodes;               /* a host list */
    const char *user;
    gboolean only_free;
} GfOverviewFilter;

/*
 * Of snapshots as gf_census_take() takes them. Fails if they have no node records, or if the filter
 * names a partition, model or nodes that have no GPU. The filter must outlive the overview.
 */
GfOverview *gf_overview_build(const GPtrArray *snapshots, const GfOverviewFilter *filter,
                              GError **error);

/* Sets the `config` of a snapshot from its own gres.conf, and these GfNode of `whole`. */
typedef void GfParsePart(GfSnapshot *snapshot, const GfConfig *whole, const GPtrArray *nodes);

/* Adds the holders that the snapshots' machines have. `parse_part` is for those not yet parsed. */
void gf_overview_add_holders(GfOverview *overview, const GPtrArray *snapshots,
                             GfParsePart *parse_part);

/* A table in which gf_overview_node() keeps what the nodes of one configuration share. */
GHashTable *gf_overview_cache_new(void);

/* One node. Takes `census`, which must not count more than GF_OVERVIEW_MAX_GPUS. */
GfOverviewNode *gf_overview_node(GfNodeCensus *census, const GPtrArray *jobs_on_node,
                                 const GfConfig *config, GHashTable *cache);
