/* The edits for nodes whose gres.conf has fewer device files than slurm.conf has GPUs. */
#pragma once

#include "rules/config/counts.h"
#include "rules/config/recount.h"

/* Lists the missing files, or lowers Gres=, with a step that says which. Else adds nothing. */
void gf_shortfall_mend_count(const GfCheck *check, GfRecount *recount, GfFinding *finding,
                             const GfMismatch *mismatch);

/* Gives File= to a node's one GPU line, which has only a count. */
void gf_shortfall_mend_files(const GfCheck *check, GfFinding *finding, const GfMismatch *mismatch);
