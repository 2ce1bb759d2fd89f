/* A running job's part of its node's stranded GPUs, and what its owner is told of that. */
#pragma once

#include "model/census.h"
#include "model/node/job-cost.h"

/* Sets what one of the node's culprits holds, and its rate. */
void gf_job_cost_charge(GfJobCost *cost, const GfNodeCensus *node, const GfCulprit *culprit);

/* How a job ends. */
typedef struct {
    gint64 time;
    GfJobSample sample; /* the last, which the job's cost has too */
    gint64 cpu_since;   /* from when the sample's CPU time counts */
    gboolean has_failed;
} GfJobEnd;

/*
 * The line for the job's owner. NULL unless the job is known to have left unused most of that by
 * which it stranded GPUs, and can safely ask for less of it.
 */
char *gf_job_cost_sum_up(const GfJobCost *cost, const GfJobEnd *end);
