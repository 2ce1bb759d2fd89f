#include "policy/job-cost.h"
#include "unit.h"

#define HOUR 3600
#define GIB INT64_C(1024)
#define START 1000000

/* One GPU, 20 CPUs and 200G for an hour, which stranded 7 GPUs by CPUs. */
static GfJobCost *new_cost(void)
{
    GfJobCost *cost = gf_record_new(&gf_job_cost_type);
    cost->node = g_strdup("n1");
    cost->job = 7;
    cost->started = cost->counted = START;
    cost->nodes = cost->gpus = cost->cpus_per_core = cost->jobs_per_core = 1;
    cost->cpus = 20;
    cost->memory = 200 * GIB;
    cost->share_cpus = 2;
    cost->share_memory = 4 * GIB;
    cost->by_cpus = TRUE;
    cost->rate = 7000;
    gf_job_cost_count(cost, START + HOUR);
    return cost;
}

/* In GiB, so many seconds before the end. */
static void add_sample(GfJobCost *cost, gint64 before, gint64 memory, gint64 peak, gint64 cache)
{
    GfJobSample sample = {GF_UNKNOWN, GF_UNKNOWN, memory * GIB, peak * GIB, cache * GIB};
    gf_job_cost_add_sample(cost, &sample, START + HOUR - before);
}

/* `cpus` may be GF_UNKNOWN. `expected` is part of the line, or NULL for none. */
static void expect(const GfJobCost *cost, gint64 cpus, const char *expected)
{
    GfJobEnd end = {
        START + HOUR,
        {cpus == GF_UNKNOWN ? GF_UNKNOWN : cpus * HOUR * 1000, GF_UNKNOWN, .peak = cost->peak},
        START,
        FALSE};
    g_autofree char *line = gf_job_cost_sum_up(cost, &end);
    if (!line || !expected || !strstr(line, expected))
        g_assert_cmpstr(line, ==, expected);
}

static void test_cpus(void)
{
    g_autoptr(GfJobCost) cost = new_cost();
    expect(cost, 3,
           "used 3.0 CPUs. That stranded 7.0 GPU-hours. For a run like this, ask for 5 CPUs and "
           "--mem=200G.");
    add_sample(cost, 0, 10, 10, 0);
    expect(cost, 9, "ask for 14 CPUs and --mem=16G.");
    /* Less memory would free no GPU. */
    expect(cost, 10, NULL);
    expect(cost, GF_UNKNOWN, NULL);

    cost->cpus_per_core = 2;
    expect(cost, 9, NULL);
    expect(cost, 4, "ask for 9 CPUs");
    cost->cpus_per_core = 1;
    cost->jobs_per_core = 2;
    expect(cost, 9, NULL);
    cost->was_suspended = TRUE;
    expect(cost, 1, NULL);
}

static void test_brief_stranding(void)
{
    g_autoptr(GfJobCost) cost = new_cost();
    cost->gpu_seconds = 35;
    expect(cost, 1, NULL);
    cost->gpu_seconds = 37;
    expect(cost, 1, "37 GPU-seconds");
}

static void test_page_cache(void)
{
    g_autoptr(GfJobCost) cost = new_cost();
    cost->by_cpus = FALSE;
    cost->by_memory = TRUE;
    expect(cost, 1, NULL);
    /* The cache grows by 2G from each sample to the next, up to the limit. */
    for (gint64 cache = 0; cache <= 190; cache += 2)
        add_sample(cost, 1000 - cache * 5, 10 + cache, 10 + cache, cache);
    expect(cost, 20,
           "used 20.0 CPUs and 10.0G. That stranded 7.0 GPU-hours. For a run like this, ask for 20 "
           "CPUs and --mem=19G.");
    /* No sample saw the spike that pushed 50G of the cache out. */
    add_sample(cost, 43, 150, 200, 140);
    expect(cost, 20, "--mem=91G.");
    add_sample(cost, 36, 60, 200, 50);
    expect(cost, 20, NULL);
}

/* The advice is never below the true peak, wherever that falls between the samples. */
static void test_advice_is_enough(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GfJobCost) cost = new_cost();
        gint64 cache = 0, peak = 0, most = 0;
        for (gint64 before = 70; before >= 0; before -= 7) {
            gint64 later = g_test_rand_int_range(0, 100), spike = g_test_rand_int_range(1, 60);
            gint64 between =
                MIN(cache, later) + g_test_rand_int_range(0, (int)ABS(later - cache) + 1);
            gint64 rest = g_test_rand_int_range(0, (int)spike);
            peak = MAX(peak, MAX(spike + between, rest + later));
            most = MAX(most, spike);
            cache = later;
            add_sample(cost, before, rest + cache, peak, cache);
        }
        g_assert_cmpint(cost->memory_bound, >=, most * GIB);
    }
}

void add_job_cost_tests(void)
{
    g_test_add_func("/job-cost/cpus", test_cpus);
    g_test_add_func("/job-cost/brief-stranding", test_brief_stranding);
    g_test_add_func("/job-cost/page-cache", test_page_cache);
    g_test_add_func("/job-cost/advice-is-enough", test_advice_is_enough);
}
