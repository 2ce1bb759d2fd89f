#include "model/node/trial.h"

#include "base/base.h"

const char *const gf_trial_result_names[] = {"ok", "not-run", "blocked", "leak"};

// clang-format off
GF_DEFINE_RECORD(GfTrial, gf_trial, NULL,
    GF_FIELD(GfTrial, node, TEXT, PRIVATE_NODES),
    GF_FIELD(GfTrial, request, TEXT, PUBLIC),
    GF_FIELD(GfTrial, job, INT, PUBLIC),
    GF_FIELD(GfTrial, allocated, NAMES, PRIVATE_PATH),
    GF_FIELD(GfTrial, reachable, NAMES, PRIVATE_PATH),
    GF_FIELD(GfTrial, failure, TEXT, PRIVATE_PROSE));
// clang-format on

static gboolean is_within(const GPtrArray *some, const GPtrArray *all)
{
    GF_FOREACH (const char, device, some)
        if (!gf_strings_contain(all, device))
            return FALSE;
    return TRUE;
}

GfTrialResult gf_trial_result(const GfTrial *trial)
{
    if (trial->failure)
        return GF_TRIAL_NOT_RUN;
    if (!is_within(trial->reachable, trial->allocated))
        return GF_TRIAL_LEAK;
    return is_within(trial->allocated, trial->reachable) ? GF_TRIAL_OK : GF_TRIAL_BLOCKED;
}
