/* The CPUs and memory that steps used, as sacct and sstat print them. */
#pragma once

#include "model/census.h"

/* The larger of TotalCPU and TRESUsageInTot's cpu, in seconds. Below 0 if neither is recorded. */
double gf_sacct_cpu_seconds(const char *total_cpu, const char *usage);
/* TRESUsageInTot's mem, in MiB and rounded up; GF_UNKNOWN if it is not recorded. */
gint64 gf_sacct_memory(const char *usage);

/*
 * Asks Slurm what the census's responsible jobs have used so far, as far as this user may know.
 * What cannot be had stays unknown, and a caveat says why.
 */
void gf_sacct_ask_use(GfCensus *census);
