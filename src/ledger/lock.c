#include "ledger/lock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif
/* In case the first signal comes before the wait has begun. */
#define REPEAT_NANOSECONDS 10000000

static void interrupt(G_GNUC_UNUSED int signal)
{
}

typedef gboolean (*Take)(int descriptor, gint64 offset, gboolean waits);

/* Not by polling: on a busy node, that takes the CPU from the holder, and keeps no order. */
static gboolean take_within(Take take, int descriptor, gint64 offset, guint seconds)
{
    if (take(descriptor, offset, FALSE))
        return TRUE;
    struct sigevent expiry = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    expiry.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid); /* glibc 2.28 has no gettid() */
    timer_t timer;
    if (seconds == 0 ||
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = interrupt}, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &expiry, &timer) != 0)
        return FALSE;

    sigset_t only, former;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    sigprocmask(SIG_UNBLOCK, &only, &former);
    struct itimerspec times = {.it_value.tv_sec = seconds,
                               .it_interval.tv_nsec = REPEAT_NANOSECONDS};
    gboolean is_taken =
        timer_settime(timer, 0, &times, NULL) == 0 && take(descriptor, offset, TRUE);
    timer_delete(timer);
    sigprocmask(SIG_SETMASK, &former, NULL);
    return is_taken;
}

static gboolean take_file(int descriptor, G_GNUC_UNUSED gint64 offset, gboolean waits)
{
    return flock(descriptor, waits ? LOCK_EX : LOCK_EX | LOCK_NB) == 0;
}

gboolean gf_lock_within(int descriptor, guint seconds)
{
    return take_within(take_file, descriptor, 0, seconds);
}

static gboolean take_byte(int descriptor, gint64 offset, gboolean waits)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = offset, .l_len = 1};
    return fcntl(descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &byte) == 0;
}

gboolean gf_lock_byte(int descriptor, gint64 offset, guint seconds)
{
    return take_within(take_byte, descriptor, offset, seconds);
}

void gf_unlock_bytes(int descriptor)
{
    (void)fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}

gboolean gf_byte_is_locked(int descriptor, gint64 offset)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = offset, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}
