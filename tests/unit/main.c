#include "unit.h"

char *random_text(const char *const *pieces, int count, int limit)
{
    GString *text = g_string_new(NULL);
    for (int left = g_test_rand_int_range(0, limit + 1); left > 0; left--)
        g_string_append(text, pieces[g_test_rand_int_range(0, count)]);
    return g_string_free(text, FALSE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    add_advice_tests();
    add_cgroup_tests();
    add_config_tests();
    add_driver_call_tests();
    add_fence_tests();
    add_gres_tests();
#ifdef GF_HAVE_GUARD
    add_dockerfile_tests();
    add_guard_tests();
#endif
    add_hostlist_tests();
    add_job_cost_tests();
    add_policy_tests();
    add_sharing_tests();
    add_stranding_tests();
    add_text_tests();
    return g_test_run();
}
