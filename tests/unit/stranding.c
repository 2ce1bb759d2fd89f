#include "policy/stranding.h"
#include "base/base.h"
#include "unit.h"

/* The definition itself: hand out shares until something runs out. */
static gint64 count_left_over(GfFree free, GfShare share)
{
    while (free.gpus > 0 && free.cpus >= share.cpus && free.memory >= share.memory)
        free = (GfFree){free.gpus - 1, free.cpus - share.cpus, free.memory - share.memory};
    return free.gpus;
}

static void test_matches_the_definition(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        GfFree free = {g_test_rand_int_range(0, 9), g_test_rand_int_range(0, 24),
                       g_test_rand_int_range(0, 64)};
        GfShare share = {NULL, g_test_rand_int_range(0, 5), g_test_rand_int_range(0, 9)};
        g_assert_cmpint(gf_stranding(free, share).gpus, ==, count_left_over(free, share));
    }
}

static void test_uncounted_memory_strands_nothing(void)
{
    g_assert_cmpint(gf_stranding((GfFree){8, 16, GF_UNKNOWN}, (GfShare){NULL, 2, 4096}).gpus, ==,
                    0);
}

void add_stranding_tests(void)
{
    g_test_add_func("/stranding/matches-the-definition", test_matches_the_definition);
    g_test_add_func("/stranding/uncounted-memory", test_uncounted_memory_strands_nothing);
}
