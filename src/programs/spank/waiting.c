#include "programs/spank/waiting.h"

#include "abi/hook.h"
#include "programs/spank/restart.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <slurm/slurm.h>

#define FIRST_FIXED_RELEASE "23.11.5"
/* The watcher first finishes what it is asking of the controller. */
#define END_PATIENCE_MS 5000

static pid_t watcher_pid;
static int watcher_descriptor = -1;

/* It may be a later point release than the one that this was built for. */
bool gf_waiting_is_needed(spank_t spank)
{
    const char *release = NULL;
    return spank_get_item(spank, S_SLURM_VERSION, &release) == ESPANK_SUCCESS && release &&
           strverscmp(release, FIRST_FIXED_RELEASE) < 0;
}

const char *gf_waiting_booking(spank_t spank)
{
    uint32_t step = SLURM_EXTERN_CONT;
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (!gf_waiting_is_needed(spank) || step == SLURM_EXTERN_CONT)
        return NULL;
    if (step == SLURM_BATCH_SCRIPT)
        return GF_BOOK_SCRIPT;
    return step == 0 && gf_restart_is_offered() ? GF_BOOK_SRUN : GF_BOOK_OTHER;
}

static int open_process(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static bool await_end(int process, int milliseconds)
{
    int ready;
    while ((ready = poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, milliseconds)) < 0 &&
           errno == EINTR)
        continue;
    return ready > 0;
}

void gf_waiting_begin(pid_t watcher)
{
    watcher_pid = watcher;
    watcher_descriptor = open_process(watcher);
    syscall(SYS_pidfd_send_signal, watcher_descriptor, GF_WATCHER_BEGIN, NULL, 0);
}

void gf_waiting_wait(spank_t spank, const char *line, int length)
{
    char *reason;
    pid_t watcher = (pid_t)strtol(line, &reason, 10);
    int task = 0, process = open_process(watcher);
    if (process < 0 && errno == ESRCH)
        return;
    spank_get_item(spank, S_TASK_ID, &task);
    time_t since = time(NULL);
    if (task == 0)
        dprintf(STDERR_FILENO, "gpufence:%.*s\n", length - (int)(reason - line), reason);
    bool has_ended = process >= 0 && await_end(process, -1);
    if (process >= 0)
        close(process);
    /* The task may have no descriptor to spare. It must wait even so, as the job may yet move. */
    while (!has_ended && (kill(watcher, 0) == 0 || errno != ESRCH))
        (void)poll(NULL, 0, 1000);
    if (task == 0)
        dprintf(STDERR_FILENO, "gpufence: the wait is over, after %lld s\n",
                (long long)(time(NULL) - since));
}

void gf_waiting_end(void)
{
    if (watcher_descriptor < 0)
        return;
    syscall(SYS_pidfd_send_signal, watcher_descriptor, GF_WATCHER_END, NULL, 0);
    if (!await_end(watcher_descriptor, END_PATIENCE_MS)) {
        kill(-watcher_pid, SIGKILL);
        await_end(watcher_descriptor, END_PATIENCE_MS);
    }
    close(watcher_descriptor);
    watcher_descriptor = -1;
}
