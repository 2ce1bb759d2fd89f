/* What a request strands when it is alone on a node, and how to tell its user. */
#pragma once

#include "policy/spread.h"

/*
 * If the job, spread evenly over `nodes`, strands GPUs on every candidate that it fits: a sentence
 * with the least cost and the nearest request that passes. Otherwise NULL.
 */
char *gf_harm_describe(const GfDemand *demand, const GArray *candidates, gint64 nodes);

/* The fewest pins under which no uneven spread strands more kinds of node than an even one. */
GfPins gf_harm_prevent(const GfDemand *demand, const GArray *candidates, gint64 nodes);

/* "4G", or "4500M". */
char *gf_memory_format(gint64 mebibytes);
