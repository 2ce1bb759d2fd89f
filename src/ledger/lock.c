#include "ledger/lock.h"

#include <signal.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif
/* In case the first signal comes before flock() has begun. */
#define REPEAT_NANOSECONDS 10000000

static void interrupt(G_GNUC_UNUSED int signal)
{
}

/* Not by polling: on a busy node, that takes the CPU from the holder, and keeps no order. */
gboolean gf_lock_within(int descriptor, guint seconds)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return TRUE;
    struct sigevent expiry = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    expiry.sigev_notify_thread_id = gettid();
    timer_t timer;
    if (sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = interrupt}, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &expiry, &timer) != 0)
        return FALSE;

    sigset_t only, former;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    sigprocmask(SIG_UNBLOCK, &only, &former);
    struct itimerspec times = {.it_value.tv_sec = seconds,
                               .it_interval.tv_nsec = REPEAT_NANOSECONDS};
    gboolean is_taken =
        timer_settime(timer, 0, &times, NULL) == 0 && flock(descriptor, LOCK_EX) == 0;
    timer_delete(timer);
    sigprocmask(SIG_SETMASK, &former, NULL);
    return is_taken;
}
