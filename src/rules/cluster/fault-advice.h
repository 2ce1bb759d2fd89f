/* What each of Slurm's own reasons means, and what mends it. */
#pragma once

#include "model/finding.h"
#include "model/reason.h"

typedef struct {
    GfSeverity severity;
    const char *cause;
    const char *node_keys; /* at fault on the node's line, with commas between them; or NULL */
    const char *gres_keys; /* the same, on its gres.conf lines */
    const char *step;
} GfFaultAdvice;

extern const GfFaultAdvice gf_fault_advice[GF_FAULT_COUNT];
