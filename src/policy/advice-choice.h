/* Which cure a partition's figures call for. docs/policy.md has the same table. */
#pragma once

#include "model/advice.h"
#include "model/submit.h"

/* What holds in a partition now, and what it could be given. */
typedef struct {
    gboolean shares_cores;
    gint64 grace;          /* OverTimeLimit, in minutes */
    gboolean can_share;    /* nothing is known that makes it harmful */
    gboolean can_default;  /* its defaults give a GPU more than its part of a node */
    gboolean can_restrict; /* Slurm would take RestrictedCoresPerGPU, and no job need go for it */
    gboolean can_reserve;  /* it is known to give no whole nodes, and to keep no cores yet */
    GfResponse response;   /* to stranding; `allow` without the submit plugin */
    gboolean is_strict;
} GfPartitionFacts;

/* In the order in which they are tried. */
typedef enum {
    GF_GROUND_SHARING_WINS_LITTLE,
    GF_GROUND_SHARING_KILLS, /* and no grace that Slurm takes is enough */
    GF_GROUND_GRACE_TOO_SHORT,
    GF_GROUND_LITTLE_STRANDED,
    GF_GROUND_DEFAULTS,
    GF_GROUND_IDLE_CORES,
    GF_GROUND_CPU_JOBS_TAKE_CORES,
    GF_GROUND_CPU_JOBS, /* by their memory, or where Slurm cannot keep the cores */
    GF_GROUND_WARNINGS_IGNORED,
    GF_GROUND_LONE_JOBS,
    GF_GROUND_NO_CURE,
    GF_GROUND_COUNT,
} GfGround;

typedef struct {
    GfGround ground;
    GfAction action;
    double at_stake; /* GPU-seconds */
} GfChoice;

GfChoice gf_advice_choose(const GfPartitionFigures *figures, const GfPartitionFacts *facts);

/* Whether that much recoverable time, in GPU-seconds, would be worth shared cores. */
gboolean gf_advice_is_worth_sharing(const GfPartitionFigures *figures, double recoverable);
