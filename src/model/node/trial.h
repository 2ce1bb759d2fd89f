/* One job of `gpufence prove`: the GPUs that Slurm gave it, against those that it could open. */
#pragma once

#include "base/record.h"

typedef struct {
    char *node;
    char *request; /* as --gres takes it, or "none" */
    gint64 job;
    GPtrArray *allocated, *reachable; /* device files */
    char *failure;                    /* why it says nothing, or NULL */
} GfTrial;
GF_DECLARE_RECORD(GfTrial, gf_trial);

typedef enum {
    GF_TRIAL_OK,
    GF_TRIAL_NOT_RUN,
    GF_TRIAL_BLOCKED, /* it could not open a GPU of its own */
    GF_TRIAL_LEAK,
} GfTrialResult;
extern const char *const gf_trial_result_names[];

GfTrialResult gf_trial_result(const GfTrial *trial);
