/* Runs the jobs of `gpufence prove`, and is what runs inside them. */
#pragma once

#include "model/cluster.h"
#include "model/node/trial.h"
#include "model/settings.h"

typedef struct {
    guint wait;               /* seconds for which a job may queue */
    const char *partition;    /* NULL for any of the node's */
    const char *const *extra; /* further options for srun, or NULL */
} GfTrialOptions;

/* A GfTrial for each job on each GfNodeState, in their order. Nodes are tried side by side. */
GPtrArray *gf_trials_run(const GPtrArray *nodes, const GfTrialOptions *options);

/* Tries every GPU from the job in which this process runs. */
GfTrial *gf_trial_observe(const GfSettings *settings);
