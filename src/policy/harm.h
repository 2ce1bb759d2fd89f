/* What a request strands when it is alone on a node, and how to tell its user. */
#pragma once

#include "policy/spread.h"

/*
 * If the job, spread evenly over `nodes`, strands GPUs on every candidate that it fits: a sentence
 * with the least cost and the nearest request that passes. Otherwise NULL.
 */
char *gf_harm_describe(const GfDemand *demand, const GArray *candidates, gint64 nodes,
                       GfShare share);

/* The same for a job that strands none alone, but whose charge no node could pay. */
char *gf_harm_describe_excess(GfAmount excess);
