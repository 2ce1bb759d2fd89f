#include "ledger/types/step.h"

static GfStanding decide_standing(GfStepFacts facts)
{
    if (facts.standing != GF_STANDING_FOLLOWS_MODE || facts.numbers_hold)
        return facts.standing;
    return facts.fence_is_up && facts.mode == GF_MODE_ENFORCE && !facts.has_unfenced_task
               ? GF_STANDING_FENCED
               : GF_STANDING_UNFENCED;
}

GfStepPlan gf_step_plan(GfStepFacts facts)
{
    GfStanding standing = decide_standing(facts);
    if (standing != GF_STANDING_FENCED)
        return (GfStepPlan){standing, GF_STEP_KEEPS_NUMBERS};
    if (!facts.fence_is_up)
        return (GfStepPlan){standing, GF_STEP_LEFT_TO_SLURM};
    return (GfStepPlan){standing, facts.confined ? GF_STEP_KEEPS_NUMBERS : GF_STEP_RENUMBERED};
}
