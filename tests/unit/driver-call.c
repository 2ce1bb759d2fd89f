#include "host/gpu/driver-call.h"
#include "host/file.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static GfMachine *machine_new(void)
{
    GfMachine *machine = gf_record_new(&gf_machine_type);
    GfGpu *gpu = gf_record_append(machine->gpus, &gf_gpu_type);
    gpu->device = g_strdup("/dev/nvidia0");
    GfProcess *process = gf_record_append(machine->holders, &gf_process_type);
    GfHold *hold = gf_record_append(process->holds, &gf_hold_type);
    hold->device = g_strdup(gpu->device);
    return machine;
}

static GfHold *hold_of(const GfMachine *machine)
{
    return gf_process_hold(machine->holders->pdata[0], "/dev/nvidia0");
}

static guint count_descriptors(void)
{
    g_autoptr(GPtrArray) names = gf_file_list("/proc/self/fd");
    return names->len;
}

static void count_own_descriptors(GfMachine *machine)
{
    hold_of(machine)->activity = GF_ACTIVITY_COMPUTES;
    hold_of(machine)->memory = count_descriptors();
}

static void hang(GfMachine *machine)
{
    count_own_descriptors(machine);
    for (;;)
        pause();
}

static void test_leaves_nothing(void)
{
    GF_AUTOCLOSE int lock = fcntl(STDERR_FILENO, F_DUPFD, 100);
    g_assert_cmpint(lock, >=, 0);
    guint before = count_descriptors();
    g_autoptr(GfMachine) machine = machine_new();
    const GfHold *hold = hold_of(machine);

    g_autoptr(GError) error = NULL;
    GfDriver driver = {.name = "it", .annotate = hang};
    g_assert_false(gf_driver_call(&driver, machine, 0, &error));
    g_assert_true(error && g_str_has_prefix(error->message, "it did not answer"));
    g_assert_cmpint(hold->activity, ==, GF_ACTIVITY_UNKNOWN);

    /* On a loaded machine the killed child may take a while to end. */
    driver.annotate = count_own_descriptors;
    for (int round = 0; round < 20; round++) {
        if (driver.stuck)
            waitid(P_PID, (id_t)driver.stuck, &(siginfo_t){0}, WEXITED | WNOWAIT);
        g_assert_true(gf_driver_call(&driver, machine, 60, NULL));
    }
    g_assert_cmpint(hold->activity, ==, GF_ACTIVITY_COMPUTES);
    /* The three standard ones, the pipe, and the folder that is being listed. */
    g_assert_cmpint(hold->memory, ==, 5);
    g_assert_cmpuint(count_descriptors(), ==, before);
    if (driver.stuck)
        waitpid(driver.stuck, NULL, 0);
    g_assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void test_one_stuck_child_at_most(void)
{
    g_autoptr(GfMachine) machine = machine_new();
    GfDriver driver = {.name = "it", .annotate = count_own_descriptors, .stuck = fork()};
    if (driver.stuck == 0)
        hang(machine);
    g_assert_cmpint(driver.stuck, >, 0);
    g_autoptr(GError) error = NULL;
    pid_t stuck = driver.stuck;
    g_assert_false(gf_driver_call(&driver, machine, 60, &error));
    g_assert_true(error && g_str_has_prefix(error->message, "it is still stuck"));
    if (stuck > 0 && kill(stuck, SIGKILL) == 0)
        waitpid(stuck, NULL, 0);
}

void add_driver_call_tests(void)
{
    g_test_add_func("/driver-call/leaves-nothing", test_leaves_nothing);
    g_test_add_func("/driver-call/one-stuck-child-at-most", test_one_stuck_child_at_most);
}
