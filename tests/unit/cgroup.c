#include "host/cgroup.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void assert_place(const char *cgroups, const char *outer, const char *expected)
{
    g_autoptr(GfProcess) process = gf_record_new(&gf_process_type);
    g_free(gf_cgroup_classify(cgroups, outer, process));
    g_autofree char *place = gf_process_whereabouts(process);
    g_assert_cmpstr(place, ==, expected);
}

static void test_layouts(void)
{
    assert_place("0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0", NULL, "job 7.0");
    assert_place("0::/hpc.slice/n1_slurmstepd.scope/job_7/step_extern/user", NULL, "job 7.extern");
    assert_place("5:devices:/\n6:freezer:/slurm/uid_1/job_7/step_batch\n"
                 "1:name=systemd:/system.slice/slurmd.service\n",
                 NULL, "job 7.batch");
    assert_place("0::/user.slice/user-1000.slice/session-4.scope", NULL, "a login");
    assert_place("0::/system.slice/ollama.service", NULL, "ollama.service");
    assert_place("5:devices:/docker/" ID, NULL, "container 0123456789ab");
    assert_place("0::/user.slice/user@1000.service/user.slice/libpod-" ID ".scope/container", NULL,
                 "container 0123456789ab");
}

static void test_node_in_a_container(void)
{
    assert_place("0::/docker/" ID "/system.slice/slurmstepd.scope/job_7/step_0", ID, "job 7.0");
}

static void test_names_that_users_choose(void)
{
    assert_place("0::/user.slice/user@1000.service/slurmstepd.scope/job_7/step_0", NULL, "a login");
    assert_place("0::/docker/" ID "/slurmstepd.scope/job_7", NULL, "container 0123456789ab");
    assert_place("0::/slurmstepd.scope/job_8/step_0/slurmstepd.scope/job_7", NULL, "job 8.0");
}

static void test_where_the_fence_finds_a_job(void)
{
    static const struct {
        const char *text;
        gboolean legacy;
        const char *job;
    } cases[] = {
        {"0::/system.slice/slurmstepd.scope/job_7/step_0/user", FALSE,
         "/system.slice/slurmstepd.scope/job_7"},
        {"0::/a.slice/n1_slurmstepd.scope/sEKNKTV3WPV500/x", FALSE,
         "/a.slice/n1_slurmstepd.scope/sEKNKTV3WPV500"},
        {"3:freezer:/slurm/uid_5/job_7/step_0\n0::/", TRUE, "/slurm/uid_5/job_7"},
        {"3:devices:/slurm/uid_5/job_7\n2:freezer:/", TRUE, NULL},
        {"0::/system.slice/slurmstepd.scope/system", FALSE, NULL},
        {"0::/docker/x/system.slice/slurmstepd.scope/job_7", FALSE, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *job = gf_cgroup_find_job(cases[i].text, cases[i].legacy);
        g_assert_cmpstr(job, ==, cases[i].job);
    }
}

void add_cgroup_tests(void)
{
    g_test_add_func("/cgroup/where-the-fence-finds-a-job", test_where_the_fence_finds_a_job);
    g_test_add_func("/cgroup/layouts", test_layouts);
    g_test_add_func("/cgroup/node-in-a-container", test_node_in_a_container);
    g_test_add_func("/cgroup/names-that-users-choose", test_names_that_users_choose);
}
