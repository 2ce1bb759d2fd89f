/* What a running job has cost its node in stranded GPUs, and what it has used there. */
#pragma once

#include "base/record.h"

/* One look at a job's cgroup. Memory is in MiB. What the kernel does not count is GF_UNKNOWN. */
typedef struct {
    gint64 cpu_ms;       /* of the job's processes */
    gint64 busy_seconds; /* else of its cores since boot, whoever ran there; modulo 2^32 */
    gint64 memory, peak; /* now and at most, with page cache and swap */
    gint64 cache;
} GfJobSample;

typedef struct {
    char *node;
    gint64 job, started; /* the second tells a requeued job's runs apart */
    gint64 nodes;

    /* What it holds on this node. The GPUs of a whole node count only as far as it asked. */
    gint64 gpus, cpus, memory;
    gint64 share_cpus, share_memory;
    gint64 cpus_per_core, jobs_per_core;
    gboolean by_cpus, by_memory, by_whole_node; /* how it has stranded GPUs, at any time */
    gboolean was_suspended;

    gint64 gpu_seconds, thousandths; /* its part of the stranded time, up to `counted` */
    gint64 counted;
    gint64 rate; /* thousandths of a GPU, from then on */

    gint64 sampled, cache, peak; /* of the latest sample */
    gint64 used_memory;          /* the most that was seen, without page cache */
    gint64 memory_bound;         /* the most that it can have been between two samples */
    gint64 first_sampled, first_busy_seconds;
} GfJobCost;
GF_DECLARE_RECORD(GfJobCost, gf_job_cost);

typedef struct {
    GPtrArray *jobs;
} GfCostReport;
GF_DECLARE_RECORD(GfCostReport, gf_cost_report);

/* Adds the time up to `now`, at the job's rate. */
void gf_job_cost_count(GfJobCost *cost, gint64 now);
void gf_job_cost_add_sample(GfJobCost *cost, const GfJobSample *sample, gint64 now);
