#include "model/node/job-cost.h"

/* In seconds. Over a longer gap between samples, page cache may have gone and come back. */
#define LONGEST_GAP 30

// clang-format off
GF_DEFINE_RECORD(GfJobCost, gf_job_cost, NULL,
    GF_FIELD(GfJobCost, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfJobCost, job, INT, PUBLIC),
    GF_FIELD(GfJobCost, started, INT, PUBLIC),
    GF_FIELD(GfJobCost, nodes, INT, PUBLIC),
    GF_FIELD(GfJobCost, gpus, INT, PUBLIC),
    GF_FIELD(GfJobCost, cpus, INT, PUBLIC),
    GF_FIELD(GfJobCost, memory, INT, PUBLIC),
    GF_FIELD(GfJobCost, share_cpus, INT, PUBLIC),
    GF_FIELD(GfJobCost, share_memory, INT, PUBLIC),
    GF_FIELD(GfJobCost, cpus_per_core, INT, PUBLIC),
    GF_FIELD(GfJobCost, jobs_per_core, INT, PUBLIC),
    GF_FIELD(GfJobCost, by_cpus, BOOL, PUBLIC),
    GF_FIELD(GfJobCost, by_memory, BOOL, PUBLIC),
    GF_FIELD(GfJobCost, by_whole_node, BOOL, PUBLIC),
    GF_FIELD(GfJobCost, was_suspended, BOOL, PUBLIC),
    GF_FIELD(GfJobCost, gpu_seconds, INT, PUBLIC),
    GF_FIELD(GfJobCost, thousandths, INT, PUBLIC),
    GF_FIELD(GfJobCost, counted, INT, PUBLIC),
    GF_FIELD(GfJobCost, rate, INT, PUBLIC),
    GF_FIELD(GfJobCost, sampled, INT, PUBLIC),
    GF_FIELD(GfJobCost, cache, INT, PUBLIC),
    GF_FIELD(GfJobCost, peak, INT, PUBLIC),
    GF_FIELD(GfJobCost, used_memory, INT, PUBLIC),
    GF_FIELD(GfJobCost, memory_bound, INT, PUBLIC),
    GF_FIELD(GfJobCost, first_sampled, INT, PUBLIC),
    GF_FIELD(GfJobCost, first_busy_seconds, INT, PUBLIC));

GF_DEFINE_RECORD(GfCostReport, gf_cost_report, NULL,
    GF_FIELD_OF(GfCostReport, jobs, RECORDS, gf_job_cost_type));
// clang-format on

void gf_job_cost_count(GfJobCost *cost, gint64 now)
{
    gint64 more = MAX(cost->thousandths, 0) + MAX(cost->rate, 0) * MAX(now - cost->counted, 0);
    cost->gpu_seconds = MIN(MAX(cost->gpu_seconds, 0) + more / 1000, G_MAXUINT32);
    cost->thousandths = more % 1000;
    cost->counted = now;
}

/*
 * The kernel's peak misses no spike, but has the page cache in it. Between two samples the cache
 * is taken to have been between its two sizes, which gives the least and the most that was used.
 */
void gf_job_cost_add_sample(GfJobCost *cost, const GfJobSample *sample, gint64 now)
{
    if (cost->first_sampled == GF_UNKNOWN && sample->busy_seconds != GF_UNKNOWN) {
        cost->first_sampled = now;
        cost->first_busy_seconds = sample->busy_seconds;
    }
    if (sample->peak == GF_UNKNOWN)
        return;
    gint64 former = MAX(cost->cache, 0);
    gint64 seen = sample->memory - sample->cache;
    if (sample->peak != cost->peak)
        seen = MAX(seen, sample->peak - MAX(former, sample->cache));
    gint64 least_cache = now - cost->sampled > LONGEST_GAP ? 0 : MIN(former, sample->cache);
    cost->used_memory = MAX(cost->used_memory, MAX(seen, 0));
    cost->memory_bound = MAX(cost->memory_bound, MAX(sample->peak - least_cache, seen));
    cost->sampled = now;
    cost->cache = sample->cache;
    cost->peak = sample->peak;
}
