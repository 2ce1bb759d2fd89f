/* Each GPU of a cluster with its jobs, as `top` shows it. overview/overview.h builds it. */
#pragma once

#include "model/census.h"
#include "model/node/node-view.h"

typedef enum {
    GF_CELL_IN_USE,
    GF_CELL_FREE,
    GF_CELL_STRANDED,
    GF_CELL_RESERVED, /* without a job, on a node that is in a reservation */
    GF_CELL_DOWN,
    GF_CELL_UNKNOWN,
    GF_CELL_STATE_COUNT,
} GfCellState;
/* "in-use", "free", "stranded", "reserved", "down", "unknown". */
extern const char *const gf_cell_state_names[];

/* What stands for the model of GPUs that have no type. */
#define GF_NO_MODEL "gpu"

/* One GPU or MIG instance. Its parts are its shards, or its percent under MPS. */
typedef struct {
    gint64 idx;
    const char *model;
    GfCellState state;
    gboolean is_whole; /* a job has all of it */
    gint64 parts, parts_used;
    GPtrArray *jobs_on_node; /* GfJobOnNode */
    GArray *holders;         /* GfHolder; NULL unless the node was looked at */
} GfCell;

/* The GPUs of one model, on a node or on all that are shown. */
typedef struct {
    const char *model;
    gint64 total;
    gint64 by_state[GF_CELL_STATE_COUNT];
    gint64 free_shards, free_mps; /* that can be had now; GF_UNKNOWN where there are none at all */
    gint64 most_free;             /* GPUs on one node */
    gint64 next_end;              /* when a time limit next frees one of them; or GF_UNKNOWN */
} GfModelCount;

typedef struct {
    GfModelCount count;
    GPtrArray *cells; /* by IDX */
} GfModelRow;

typedef struct {
    const GfNodeState *state;
    GfNodeCensus *census;
    GPtrArray *gres;  /* GfGres, which own the models' names */
    GPtrArray *cells; /* by IDX */
    GPtrArray *rows;  /* GfModelRow */
    gboolean has_mps;
    gboolean idx_guessed;     /* the counts hold, but some cells may be in each other's places */
    gboolean sees_all;        /* no holder is hidden */
    GPtrArray *strays;        /* GfHolder: of the machine's GPUs that have no known IDX */
    const GfAbsence *absence; /* why it has no holders, if it was asked for them */
} GfOverviewNode;

/* It borrows from the snapshots that it was built from. */
typedef struct {
    GPtrArray *nodes;  /* GfOverviewNode, in natural order */
    GPtrArray *models; /* GfModelCount, likewise */
    const char *user;  /* whose jobs alone are to be listed; or NULL */
    gboolean has_holders;
    GPtrArray *notes;   /* what the evidence hides, a sentence each */
    GPtrArray *indexes; /* GfClusterIndex, which own the jobs on the node */
} GfOverview;

GfOverview *gf_overview_new(void);
void gf_overview_free(GfOverview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfOverview, gf_overview_free)

/* Takes `census`. The node has a cell for each GPU, with nothing filled in but its IDX. */
GfOverviewNode *gf_overview_node_new(GfNodeCensus *census);
void gf_overview_node_free(gpointer node);

/* Adds a row with no cells. */
GfModelRow *gf_overview_node_add_row(GfOverviewNode *node, const char *model);

/* A count of no GPUs. */
GfModelCount gf_model_count_empty(const char *model);
void gf_model_count_add(GfModelCount *sum, const GfModelCount *more);

/* Why some of the node's GPUs are stranded, reserved, down or unknown. NULL if none is. */
char *gf_overview_node_explain(const GfOverviewNode *node);
