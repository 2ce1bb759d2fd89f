/* From the terms on which a job is accepted to the changes that hold it to them. */
#pragma once

#include "policy/terms.h"

/* `nodes` is how many Slurm would have used. The user is told if the terms take more. */
void gf_amend_for_terms(GfRuling *ruling, const GfDemand *demand, const GfTerms *terms,
                        gint64 nodes);
