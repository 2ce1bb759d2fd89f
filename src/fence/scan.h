/* The look for trespassers that gpufenced takes now and then, and what comes of it. */
#pragma once

#include "model/cluster.h"

/* Whether the last scan has been paid for: scans take a fiftieth of one core at most. */
gboolean gf_scan_is_due(void);

/*
 * Logs those who compute, notes them for the jobs on their GPUs, and deals with those that have
 * outlived a job. No transaction may be open. `jobs` is for gf_trespassers_find().
 */
void gf_scan_run(GfCluster **jobs);
