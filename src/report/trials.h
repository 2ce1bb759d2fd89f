/* The result of `gpufence prove`: a GfTrial for each job. */
#pragma once

#include "model/node/trial.h"

void gf_trials_text(GString *out, const GPtrArray *trials, gboolean colour);
json_t *gf_trials_json(const GPtrArray *trials);
