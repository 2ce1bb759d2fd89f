/* What a step gets of the fence, from its job's state alone. */
#pragma once

#include "ledger/types/entry.h"
#include "model/node/fence-status.h"

/* What is known when a step is about to run. */
typedef struct {
    GfStanding standing; /* the job's, so far */
    GfMode mode;
    gboolean fence_is_up;
    gboolean confined;          /* Slurm's own filter is on, and so its numbers are the job's own */
    gboolean numbers_hold;      /* they mean the same GPUs behind the fence as outside it */
    gboolean has_unfenced_task; /* of an earlier step, which was left to Slurm */
} GfStepFacts;

typedef enum {
    GF_STEP_LEFT_TO_SLURM,
    GF_STEP_KEEPS_NUMBERS, /* the fence treats it by its job's standing */
    GF_STEP_RENUMBERED,    /* likewise, and it gets the numbers that hold behind the fence */
} GfStepTreatment;

typedef struct {
    GfStanding standing; /* the job's, from now on */
    GfStepTreatment treatment;
} GfStepPlan;

GfStepPlan gf_step_plan(GfStepFacts facts);
