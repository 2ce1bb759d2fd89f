/*
 * Compares the GPUs in slurm.conf with those in gres.conf, for the rules that report a difference.
 */
#pragma once

#include "rules/check.h"

typedef enum {
    GF_COUNTS_AGREE,
    GF_COUNTS_EXTRA,   /* gres.conf lists more */
    GF_COUNTS_SHORT,   /* it lists fewer, and AutoDetect is off */
    GF_COUNTS_TYPES,   /* as many, but not of the same types */
    GF_COUNTS_NO_FILE, /* as many, but with no device files */
} GfCounts;

/* Nodes whose files disagree. */
typedef struct {
    const GfNodeGroup *group;
    GPtrArray *nodes; /* the group's, less any on which other evidence settles the matter */
    GfIdxMap *map;
    gboolean doubtful; /* this gres.conf may not be the one that these nodes have */
} GfMismatch;

GfCounts gf_counts_compare(const GfIdxMap *map);

/* The GfMismatch of one kind. With `but_local`, the machine that was looked at is left out. */
GPtrArray *gf_counts_find(GfCheck *check, GfCounts kind, gboolean but_local);

/* An error, or a warning if it is doubtful. */
GfSeverity gf_mismatch_severity(const GfMismatch *mismatch);

/* Quotes the two sides, and says so if it is doubtful. */
void gf_mismatch_quote(const GfMismatch *mismatch, GfFinding *finding);

/* Quotes slurm.conf's side alone. */
void gf_counts_quote_declared(GfFinding *finding, const GfNodeSpec *spec);

/* The machine that was looked at, if its GPUs can be compared with the files. Otherwise skips. */
const GfNodeView *gf_counts_local(GfCheck *check);

/* Whether the machine has GPUs to spare that slurm.conf's types do not take. */
gboolean gf_counts_local_types_differ(const GfNodeView *view);
