#include "programs/plugin/spawn.h"

#include "abi/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MAX_ARGUMENTS 5
#define DEADLINE_SECONDS 20
#define HIGHEST_PRIORITY (-20)

/* All that the hook may see of the daemon's environment. slurmd sets these; no user can. */
static const char *const passed[] = {
    "LD_LIBRARY_PATH=",     "SLURM_CONF=",         "SLURMD_NODENAME=", "SLURM_JOB_GPUS=",
    "SLURM_JOB_NUM_NODES=", "SLURM_JOB_NODELIST=", "SLURM_NODELIST=",
};

bool gf_spawn_find(const char *name, char *path, size_t size)
{
    Dl_info self;
    char plugin[PATH_MAX];
    const char *const places[] = {GF_LIBEXEC_FROM_PLUGIN, "."};
    if (dladdr((const void *)passed, &self) && realpath(self.dli_fname, plugin)) {
        *strrchr(plugin, '/') = '\0';
        for (size_t i = 0; i < COUNT(places); i++)
            if ((size_t)snprintf(path, size, "%s/%s/%s", plugin, places[i], name) < size &&
                access(path, X_OK) == 0)
                return true;
    }
    (void)snprintf(path, size, GF_LIBEXEC_FOLDER "/%s", name);
    return access(path, X_OK) == 0;
}

static bool start(pid_t *child, char *const *words, int output)
{
    char *variables[COUNT(passed) + 1] = {0};
    size_t count = 0;
    for (char **variable = environ; variable && *variable; variable++)
        for (size_t i = 0; i < COUNT(passed) && count < COUNT(passed); i++)
            if (strncmp(*variable, passed[i], strlen(passed[i])) == 0)
                variables[count++] = *variable;

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* As an extern step ends, another thread of slurmstepd's may have taken the user's ids. */
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_RESETIDS);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int failure = posix_spawn(child, words[0], &files, &attributes, words, variables);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    /*
     * A step's hook is on its job's cores, which the job may be keeping busy. A prolog keeps one of
     * slurmd's threads, for which a burst's other launches wait.
     */
    if (failure == 0)
        (void)setpriority(PRIO_PROCESS, (id_t)*child, HIGHEST_PRIORITY);
    return failure == 0;
}

static time_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* Returns whether it came to the end in time. If not, the child is killed. */
static bool read_answer(pid_t child, int input, char *answer, size_t size)
{
    time_t deadline = seconds_now() + DEADLINE_SECONDS;
    size_t used = 0;
    ssize_t count = -1;
    for (bool is_late = false; count != 0 && !is_late;) {
        /* What it printed before it was killed says what it may have changed. */
        is_late = used == size - 1 || seconds_now() >= deadline;
        if (is_late)
            kill(child, SIGKILL);
        struct pollfd readable = {input, POLLIN, 0};
        count = used < size - 1 && poll(&readable, 1, is_late ? 0 : 1000) > 0
                    ? read(input, answer + used, size - 1 - used)
                    : -1;
        used += count > 0 ? (size_t)count : 0;
    }
    while (used > 0 && answer[used - 1] != '\n')
        used--;
    answer[used] = '\0';
    return count == 0;
}

const char *gf_spawn_hook(const char *const *arguments, char *answer, size_t size)
{
    char path[PATH_MAX];
    char *words[MAX_ARGUMENTS + 2] = {path};
    for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i]; i++)
        words[i + 1] = (char *)arguments[i];
    *answer = '\0';
    if (!gf_spawn_find(GF_HOOK_PROGRAM, path, sizeof path))
        return "is not installed";

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "could not be started";
    pid_t child;
    bool started = start(&child, words, ends[1]);
    close(ends[1]);
    bool finished = started && read_answer(child, ends[0], answer, size);
    close(ends[0]);
    if (!started)
        return "could not be started";

    /* One that is stuck in a driver does not die, and must not hold up the job. */
    bool is_ending =
        finished && strcmp(answer, GF_SAY_DONE "\n") != 0 && !strstr(answer, "\n" GF_SAY_DONE);
    int status = 0;
    while (waitpid(child, &status, is_ending ? 0 : WNOHANG) < 0 && errno == EINTR)
        continue;
    if (!finished)
        return "did not finish in time";
    return WIFSIGNALED(status) ? "was killed" : NULL;
}
