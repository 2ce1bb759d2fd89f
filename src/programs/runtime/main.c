/*
 * gpufence-runtime: puts a container that the guard has made into its job, through the site's
 * runtime.
 */
#include "base/text.h"
#include "docker/root/reach.h"
#include "docker/runtime/builder.h"
#include "docker/runtime/filter.h"
#include "docker/runtime/mounts.h"
#include "docker/runtime/network.h"
#include "docker/runtime/runtime.h"
#include "docker/runtime/spec-file.h"
#include "docker/runtime/spec-users.h"
#include "docker/runtime/volumes.h"
#include "fence/containers.h"
#include "fence/job-processes.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/programs.h"
#include "ledger/leases.h"
#include "ledger/ledger.h"
#include "ledger/user-maps.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CREATE_SECONDS 300
#define NVIDIA_HOOK "nvidia-container-runtime-hook"

typedef struct {
    const GfRuntime *runtime;
    const GfGuardSettings *settings;
    GfContainerGpus given;
} Launch;

/*
 * The user can stop this process while it is them, and the engine would wait for ever. SIGKILL ends
 * even a stopped one.
 */
static void limit_life(void)
{
    timer_t timer;
    struct sigevent end = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timer_create(CLOCK_MONOTONIC, &end, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = CREATE_SECONDS}, NULL);
}

/* What is left to do once the site's runtime has made the container. */
typedef struct {
    GfUsers users;
    json_t *engines_mounts;
    GPtrArray *mounts;
} Remainder;

static void remainder_clear(Remainder *remainder)
{
    gf_users_clear(&remainder->users);
    json_decref(remainder->engines_mounts);
    g_clear_pointer(&remainder->mounts, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Remainder, remainder_clear)

static gboolean rewrite_spec(const Launch *launch, Remainder *remainder, GError **error)
{
    const GfLease *lease = launch->given.lease;
    const char *bundle = gf_runtime_option(launch->runtime, "bundle");
    g_autofree char *path = g_build_filename(bundle ? bundle : ".", "config.json", NULL);
    g_autofree char *enter = gf_program_find("gpufence-enter");
    g_autoptr(json_t) spec = gf_spec_file_read(path, error);
    g_autofree char *hook = g_find_program_in_path(NVIDIA_HOOK);
    if (!spec || !gf_spec_check(spec, launch->settings, error) ||
        !gf_container_gpus_prepare(&launch->given, hook || gf_runtime_is_nvidias(launch->runtime),
                                   error))
        return FALSE;
    const char *root = gf_json_text_at(spec, "root/path");
    if (!enter || !root)
        return gf_fail(error, enter ? "the container has no root folder"
                                    : "gpufence-enter is not installed");
    GfUsers *users = &remainder->users;
    users->rootfs = g_canonicalize_filename(root, bundle);
    remainder->engines_mounts = json_copy(json_object_get(spec, "mounts"));
    if (!gf_users_prepare(users, lease, launch->settings, spec, error) ||
        !(remainder->mounts =
              gf_mounts_prepare(spec, lease, launch->settings->engine, enter, error)))
        return FALSE;

    g_autoptr(json_t) asked = json_copy(json_object_get(spec, "process"));
    gf_spec_confine(spec, &launch->given);
    if (!gf_spec_users_apply(json_object_get(spec, "process"), asked, users, lease->caller, error))
        return FALSE;
    gf_spec_users_map(spec, &users->identity);
    gf_filter_write_spec(spec, &launch->given, lease->infiniband && launch->settings->infiniband);
    gf_spec_add_bind(spec, enter, GF_ENTER, "ro");
    /* As the engine does for --gpus. NVIDIA's runtime sees to that itself. */
    if (hook && !gf_runtime_is_nvidias(launch->runtime) && launch->given.cards->len > 0)
        gf_spec_add_prestart_hook(spec, hook);
    return (!lease->builds || gf_builder_prepare(spec, lease, launch->settings, error)) &&
           gf_spec_file_write(path, spec, error);
}

/*
 * At an exec, crun joins the first process's user namespace, whatever the spec says. NVIDIA's
 * runtime may have handed over to either, so the process itself tells which.
 */
static gboolean keep_first_outside(int process, int root, GError **error)
{
    g_autofree char *name = gf_root_read("", "/proc/self/fd/%d/comm", process);
    if (name && g_str_has_prefix(name, "runc:"))
        return TRUE;
    GF_AUTOCLOSE int mark = gf_reach_make(root, GF_ENTER_OUTSIDE, FALSE);
    return mark >= 0 || gf_fail_errno(error, "cannot make " GF_ENTER_OUTSIDE);
}

static gboolean finish_inside(const Launch *launch, const Remainder *remainder, GError **error)
{
    const GfLease *lease = launch->given.lease;
    const char *pid_file = gf_runtime_option(launch->runtime, "pid-file");
    g_autofree char *pid = pid_file ? gf_root_read("", "%s", pid_file) : NULL;
    GF_AUTOCLOSE int process = gf_container_open_process(lease, gf_text_number(pid));
    GF_AUTOCLOSE int root = openat(process, "root", O_PATH | O_CLOEXEC);
    if (root < 0)
        return gf_fail(error, "the container has ended before it began");
    if (!gf_filter_finish(lease, root, error) ||
        !gf_mounts_attach(remainder->mounts, process, root, &remainder->users.identity, error) ||
        !keep_first_outside(process, root, error))
        return FALSE;
    /* The epilog may have come and gone, and the runtime have made the job's cgroup anew. */
    g_autoptr(GfLease) still = gf_leases_find(lease->container);
    return still || gf_fail(error, "job %" PRId64 " has ended", lease->caller->job);
}

static gboolean finish(const Launch *launch, const Remainder *remainder, GError **failure)
{
    const GfLease *lease = launch->given.lease;
    const GfUsers *users = &remainder->users;
    gf_users_give_files(users);
    if (!gf_volumes_prepare(remainder->engines_mounts, lease, users, launch->settings, failure))
        return FALSE;
    /* In a child, which may be left in the container's mount namespace. */
    pid_t pid = fork();
    if (pid == 0) {
        g_autoptr(GError) error = NULL;
        limit_life();
        if (!finish_inside(launch, remainder, &error))
            gf_runtime_complain(launch->runtime, error);
        _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0 &&
           gf_users_finish(users, lease->container, failure);
}

static gboolean create(const Launch *launch, GError **error)
{
    const GfLease *lease = launch->given.lease;
    limit_life();
    GF_AUTOCLOSE int lock = gf_leases_open_lock(lease->container, error);
    if (lock < 0)
        return FALSE;
    if (flock(lock, LOCK_SH | LOCK_NB) != 0)
        return gf_fail(error, "docker cp is using the container; start it when that has ended");
    g_auto(Remainder) remainder = {0};
    gf_users_init(&remainder.users, lease->caller);
    if (!rewrite_spec(launch, &remainder, error))
        return FALSE;

    /* An earlier run's may be left, with a filter that Slurm has since replaced. */
    if (!gf_cgroups_are_legacy())
        gf_container_remove_cgroup(lease);
    gboolean is_made = gf_container_make_cgroup(lease, error) &&
                       gf_filter_keep_slurms(lease, error) &&
                       gf_runtime_run(launch->runtime, lease->caller) == EXIT_SUCCESS;
    if (is_made && finish(launch, &remainder, error))
        return TRUE;
    if (is_made)
        gf_runtime_discard(launch->runtime);
    gf_container_remove_cgroup(lease);
    return FALSE;
}

static void join(const Launch *launch, GError **error)
{
    const char *path = gf_runtime_option(launch->runtime, "process");
    g_autoptr(json_t) process = gf_spec_file_read(path ? path : "", error);
    if (!process)
        return;
    const GfLease *lease = launch->given.lease;
    g_auto(GfUsers) users;
    gf_users_init(&users, lease->caller);
    users.map = gf_user_maps_find(lease->container);
    g_autoptr(json_t) asked = json_copy(process);
    gf_spec_confine_process(process, &launch->given);
    if (gf_spec_users_apply(process, asked, &users, lease->caller, error) &&
        gf_spec_file_write(path, process, error))
        gf_runtime_hand_over(launch->runtime, lease->caller, error);
}

/* For the two verbs that start a user's process. Without an `error`, a failure has been told of. */
static gboolean launch_process(const GfRuntime *runtime, const GfLease *lease,
                               const GfGuardSettings *settings, GError **error)
{
    if (!lease || !settings)
        return gf_fail(error, "this container belongs to no running job; make a new one in a job, "
                              "with DOCKER_HOST as the job has it");
    if (lease->builds && !g_str_equal(runtime->verb, "create"))
        return gf_fail(error, "docker exec is refused for a build; add a RUN to the Dockerfile");
    g_autoptr(GfEntry) entry = gf_leases_read_job(lease->caller, error);
    if (!entry)
        return FALSE;
    g_auto(GfContainerGpus) given;
    gf_container_gpus_init(&given, lease, entry);
    const Launch launch = {runtime, settings, given};
    if (g_str_equal(runtime->verb, "create"))
        return create(&launch, error);
    join(&launch, error);
    return FALSE;
}

/* From version 28 the engine adds its links between the verbs `create` and `start`. */
static gboolean connect_network(const GfRuntime *runtime, const GfLease *lease, GError **error)
{
    if (!lease)
        return gf_fail(error, "the container's job has ended");
    const char *log = gf_runtime_option(runtime, "log");
    g_autofree char *bundle = g_path_get_dirname(log ? log : "");
    limit_life();
    return gf_network_connect(lease, bundle, error);
}

static int run(GfRuntime *runtime, GError **error)
{
    g_autoptr(GfLease) lease = gf_leases_find(runtime->container);
    g_autoptr(GfLease) revoked = lease ? NULL : gf_leases_find_revoked(runtime->container);
    const GfLease *known = lease ? lease : revoked;
    gboolean launches = gf_text_list_has("create,exec", runtime->verb);
    g_autoptr(GfGuardSettings) settings = launches || !known ? gf_guard_settings_read() : NULL;
    if (!gf_runtime_choose(runtime,
                           known      ? known->runtime
                           : settings ? settings->runtime
                                      : NULL,
                           error))
        return EXIT_FAILURE;

    if (launches)
        return launch_process(runtime, lease, settings, error) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (g_str_equal(runtime->verb, "start") && !connect_network(runtime, lease, error))
        return EXIT_FAILURE;
    if (known && g_str_equal(runtime->verb, "delete")) {
        /* Its relay is left, and can end while the site's runtime works. */
        g_autofree char *cgroup = gf_lease_cgroup(known);
        gf_job_processes_kill(cgroup);
        int status = gf_runtime_run(runtime, NULL);
        g_autoptr(GPtrArray) leases = g_ptr_array_new();
        g_ptr_array_add(leases, (gpointer)known);
        gf_containers_end(leases);
        if (status == EXIT_SUCCESS)
            gf_users_end(known->container);
        return status;
    }
    if (!*runtime->verb ||
        gf_text_list_has("start,state,kill,delete,pause,resume,ps,list,events,features",
                         runtime->verb))
        gf_runtime_hand_over(runtime, NULL, error);
    else
        gf_fail(error, "gpufence-runtime does not %s containers; the Docker engine runs it",
                runtime->verb);
    return EXIT_FAILURE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_auto(GfRuntime) runtime;
    gf_runtime_init(&runtime, argv + 1);
    g_autoptr(GError) error = NULL;
    int status = run(&runtime, &error);
    if (error)
        gf_runtime_complain(&runtime, error);
    return status;
}
