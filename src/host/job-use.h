/* What the kernel says that a job uses and may use. Paths are below gf_cgroups_job_mount(). */
#pragma once

#include "model/node/job-cost.h"

/* Of the job's steps and containers together. */
GfJobSample gf_job_use_sample(const char *job_cgroup);

/* The part of the machine's CPUs on which it may run; 1 if it is not confined. */
double gf_job_use_cpu_part(const char *job_cgroup);
/* The most MiB that Slurm may have given it, by its limit; G_MAXUINT32 if that does not tell. */
gint64 gf_job_use_most_memory(const char *job_cgroup);
