#include "programs/hook/booking.h"

#include "base/base.h"
#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ledger/ledger.h"
#include "ledger/store.h"
#include "programs/hook/answer.h"
#include "programs/hook/whole-gpus.h"
#include "slurm/slurm-helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK (G_TIME_SPAN_SECOND / 4)
/* Well under a minute, the shortest time limit: each round gives the job its time back. */
#define LONGEST_ROUND (20 * G_TIME_SPAN_SECOND)
#define LONGEST_LOOK (60 * G_TIME_SPAN_SECOND)
/* Enough for a restart of the controller. */
#define SILENCE_PATIENCE (30 * G_TIME_SPAN_SECOND)
/* Longer than the plugin waits for the hook. */
#define BEGIN_PATIENCE_SECONDS 30

/* What the controller said of one run of a job. Most shard jobs never have one. */
typedef struct {
    char *node;
    gint64 job;
    gint64 since; /* of its entry, which tells one run from another */
    gboolean is_whole;
    char *conflict;    /* for people to read */
    GPtrArray *rivals; /* the numbers of the jobs that it waits for; none once it may run */
    gint64 waits_since;
    gboolean moves;      /* the controller has been asked to requeue it */
    gboolean no_requeue; /* its own setting, which had to be lifted for that */
} Booking;
static void booking_free(gpointer record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Booking, booking_free)

static const GfField booking_fields[] = {
    GF_FIELD(Booking, node, NAME, PRIVATE_NODES),
    GF_FIELD(Booking, job, INT, PUBLIC),
    GF_FIELD(Booking, since, INT, PUBLIC),
    GF_FIELD(Booking, is_whole, BOOL, PUBLIC),
    GF_FIELD(Booking, conflict, TEXT, PRIVATE_PROSE),
    GF_FIELD(Booking, rivals, NAMES, PUBLIC),
    GF_FIELD(Booking, waits_since, INT, PUBLIC),
    GF_FIELD(Booking, moves, BOOL, PUBLIC),
    GF_FIELD(Booking, no_requeue, BOOL, PUBLIC),
    {0},
};
static const GfRecordType booking_type = {sizeof(Booking), booking_fields, booking_free, NULL};

static void booking_free(gpointer record)
{
    gf_record_free(&booking_type, record);
}

static char *name_of(const char *node, gint64 job)
{
    return g_strdup_printf(GF_BOOKING_FOLDER "/@%" PRId64 "@%s.json", job, node);
}

static Booking *read_booking(const GfEntry *entry)
{
    g_autofree char *name = name_of(entry->node, entry->job);
    g_autoptr(Booking) booking = gf_store_read(&booking_type, name, NULL);
    return booking && booking->since == entry->since ? g_steal_pointer(&booking) : NULL;
}

static gboolean write_booking(const Booking *booking)
{
    g_autofree char *name = name_of(booking->node, booking->job);
    (void)mkdir(GF_LEDGER_FOLDER "/" GF_BOOKING_FOLDER, 0700);
    return gf_store_write(&booking_type, booking, name, GF_READERS_NONE, NULL);
}

static GfEntry *read_running(const char *node, gint64 job)
{
    g_autoptr(GfEntry) entry = gf_entry_read(node, job);
    return entry && !gf_entry_has_ended(entry) ? g_steal_pointer(&entry) : NULL;
}

static gboolean is_enforced(void)
{
    g_autoptr(GfState) state = gf_state_read(NULL);
    return state && state->mode == GF_MODE_ENFORCE;
}

/* Whether a step of the job may have to wait. It asks nothing. */
static gboolean is_in_doubt(const GfLocalJob *job)
{
    if (job->state->mode == GF_MODE_OFF || !job->gpu_list || !job->gpu_list->has_shares ||
        !job->entry || job->entry->cards->len == 0)
        return FALSE;
    g_autoptr(Booking) own = read_booking(job->entry);
    return own ? own->rivals->len > 0 : !gf_whole_gpus_exclude(job->entry);
}

static void add_rivals(GArray *numbers, const Booking *booking)
{
    GF_FOREACH (const char, rival, booking->rivals)
        gf_numbers_add(numbers, gf_text_number(rival));
}

static char *command(const char *verb, gint64 job, GError **error)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, job);
    return gf_slurm_helper_command(verb, jobs, error);
}

/* `node` is where the conflict is, which may be another of the job's. */
static char *describe(const Booking *booking, const GfEntry *entry, const char *node)
{
    g_autofree char *rivals = gf_strings_summarize(booking->rivals, 8);
    g_autofree char *gpu = g_str_equal(node, entry->node) && entry->cards->len == 1
                               ? gf_cards_describe(entry->cards)
                               : g_strconcat("a GPU of ", node, NULL);
    gboolean is_one = booking->rivals->len == 1;
    return g_strdup_printf("Slurm gave job %" PRId64 " %s%s while job%s %s %s %s", entry->job,
                           booking->is_whole ? "" : "a part of ", gpu, is_one ? "" : "s", rivals,
                           is_one ? "has" : "have",
                           booking->is_whole ? "a part of it" : "it whole");
}

/* NULL if no GPU of the job is given out whole, which needs no record. */
static Booking *ask_controller(GfLocalJob *job)
{
    const GfEntry *entry = job->entry;
    g_autoptr(GError) error = NULL;
    gboolean is_clear;
    gboolean has_answer = gf_whole_gpus_ask(entry, &is_clear, &error);
    if (is_clear)
        return NULL;
    g_autofree char *answer = has_answer ? command("rivals", entry->job, &error) : NULL;
    g_autoptr(GPtrArray) words = gf_text_words(answer, " \n");
    Booking *booking = gf_record_new(&booking_type);
    booking->node = g_strdup(entry->node);
    booking->job = entry->job;
    booking->since = entry->since;
    booking->is_whole = words->len > 0 && g_str_equal(words->pdata[0], "whole");
    booking->waits_since = gf_now();
    for (guint i = 2; i < words->len; i++)
        g_ptr_array_add(booking->rivals, g_strdup(words->pdata[i]));

    if (error)
        gf_local_job_notice(job, "job %" PRId64 " may have a GPU that was given out twice: %s",
                            entry->job, error->message);
    if (booking->rivals->len > 0) {
        gboolean waits = is_enforced();
        booking->conflict = describe(booking, entry, words->pdata[1]);
        gf_local_job_notice(job, "%s; %s", booking->conflict,
                            waits ? "it waits" : "under enforce it would wait");
        if (!waits)
            g_ptr_array_set_size(booking->rivals, 0);
    }
    write_booking(booking);
    return booking;
}

/* Something that is done at once, and then less and less often. */
typedef struct {
    gint64 due, pause, longest;
} Chore;

static gboolean is_due(Chore *chore)
{
    gint64 now = g_get_monotonic_time();
    if (now < chore->due)
        return FALSE;
    chore->pause = CLAMP(chore->pause * 2, TICK, chore->longest);
    chore->due = now + chore->pause;
    return TRUE;
}

typedef struct {
    GfLocalJob *job;
    const char *kind;
    Booking *booking;
    Chore round, look;
    gint64 silent_since; /* of the controller, or 0 */
    gboolean has_rival_here;
    gboolean may_have_left; /* then the tasks must not begin: they would run twice */
} Watch;

static void move_batch_job(Watch *watch)
{
    Booking *booking = watch->booking;
    g_autoptr(GError) error = NULL;
    g_autofree char *answer = command("movable", booking->job, NULL);
    if (!answer || !g_str_has_prefix(answer, "yes"))
        return;

    /* Without the record nobody would steer the job, and it might only come back here. */
    booking->moves = TRUE;
    booking->no_requeue |= g_str_equal(answer, "yes no-requeue\n");
    if (!write_booking(booking))
        return;
    watch->may_have_left = TRUE;
    g_free(command("requeue", booking->job, &error));
    if (error)
        gf_local_job_notice(watch->job, "job %" PRId64 " could not be moved to another node: %s",
                            booking->job, error->message);
    else
        gf_local_job_notice(watch->job,
                            "job %" PRId64 " is back in the queue, as another node can take it",
                            booking->job);
}

static void move_interactive_job(Watch *watch)
{
    gboolean can_restart = g_str_equal(watch->kind, GF_BOOK_SRUN);
    gint64 job = watch->booking->job;
    g_autofree char *answer = command(can_restart ? "restart" : "advise", job, NULL);
    gboolean is_cancelled = g_strcmp0(answer, "cancelled\n") == 0;
    watch->may_have_left = can_restart && (!answer || is_cancelled);
    if (answer && !g_str_equal(answer, "later\n"))
        watch->look.due = G_MAXINT64;
    if (is_cancelled)
        gf_local_job_notice(watch->job,
                            "job %" PRId64 " is cancelled, for srun to start again on another node",
                            job);
}

/* Returns whether the step must wait on. */
static gboolean make_round(Watch *watch)
{
    Booking *booking = watch->booking;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) numbers = gf_numbers_new();
    gf_numbers_add(numbers, booking->job);
    gf_numbers_add(numbers, MAX(gf_now() - booking->waits_since, 0));
    if (is_enforced())
        add_rivals(numbers, booking);
    g_autofree char *answer = gf_slurm_helper_command("wait", numbers, &error);
    if (!answer) {
        gint64 now = g_get_monotonic_time();
        watch->round.due = now + 2 * G_TIME_SPAN_SECOND;
        if (!watch->silent_since)
            watch->silent_since = now;
        if (watch->may_have_left || now - watch->silent_since < SILENCE_PATIENCE)
            return TRUE;
        gf_local_job_notice(watch->job,
                            "job %" PRId64 " waits no longer, and may share its GPU: %s",
                            booking->job, error->message);
        return FALSE;
    }
    watch->silent_since = 0;
    /* Slurm is about to end the tasks. */
    watch->may_have_left = g_str_equal(answer, "ended\n");
    if (g_str_equal(answer, "waiting\n") && is_due(&watch->look)) {
        if (g_str_equal(watch->kind, GF_BOOK_SCRIPT))
            move_batch_job(watch);
        else
            move_interactive_job(watch);
    }
    return !g_str_equal(answer, "free\n");
}

/* The ledger costs nothing to ask, and says when it is worth asking the controller again. */
static void notice_changes(Watch *watch)
{
    gboolean had_rival = watch->has_rival_here;
    watch->has_rival_here = FALSE;
    GF_FOREACH (const char, rival, watch->booking->rivals) {
        g_autoptr(GfEntry) entry = watch->has_rival_here
                                       ? NULL
                                       : read_running(watch->booking->node, gf_text_number(rival));
        watch->has_rival_here |= entry && entry->since <= watch->booking->waits_since;
    }
    watch->has_rival_here &= is_enforced();
    if (had_rival && !watch->has_rival_here)
        watch->round.due = watch->round.pause = 0;
}

static gboolean await_signal(int number, struct timespec patience)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return sigtimedwait(&wanted, NULL, &patience) == number;
}

static void watch_over(GfLocalJob *job, const char *kind, Booking *booking, pid_t stepd)
{
    Watch watch = {.job = job,
                   .kind = kind,
                   .booking = booking,
                   .round.longest = LONGEST_ROUND,
                   .look.longest = LONGEST_LOOK};
    /* If the hook's answer was lost, the tasks are running, and the job must not be moved. */
    if (!await_signal(GF_WATCHER_BEGIN, (struct timespec){.tv_sec = BEGIN_PATIENCE_SECONDS}))
        return;
    gf_answer_give_up_priority();
    g_clear_pointer(&job->kernel, gf_kernel_free);
    while (!is_due(&watch.round) || make_round(&watch)) {
        if (await_signal(GF_WATCHER_END, (struct timespec){.tv_nsec = TICK * 1000}) ||
            kill(stepd, 0) != 0)
            return;
        notice_changes(&watch);
    }
    g_ptr_array_set_size(booking->rivals, 0);
    booking->moves = FALSE;
    write_booking(booking);
}

void gf_booking_check(GfLocalJob *job, const char *kind)
{
    if (!is_in_doubt(job))
        return;
    g_autoptr(Booking) booking = read_booking(job->entry);
    if (!booking)
        booking = ask_controller(job);
    if (!booking || booking->rivals->len == 0)
        return;

    /* Under cgroup v2 Slurm signals the watcher before the tasks, which must not get to run. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pid_t stepd = getppid();
    (void)fflush(NULL);
    pid_t watcher = fork();
    int cause = errno;
    if (watcher == 0) {
        /* The plugin reads the hook's answer to its end. */
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (setpgid(0, 0) == 0 && dup2(nowhere, STDOUT_FILENO) >= 0 &&
            dup2(nowhere, STDERR_FILENO) >= 0)
            watch_over(job, kind, booking, stepd);
        _exit(EXIT_SUCCESS);
    }
    g_autofree char *line = g_strdup_printf(
        "%d %s. It waits until the GPU is free%s. The wait does not count against its time limit.",
        watcher, booking->conflict,
        g_str_equal(kind, GF_BOOK_OTHER) ? "" : " or another node can take it");
    if (watcher > 0)
        gf_answer(GF_SAY_WAIT, line);
    else
        gf_local_job_notice(job, "job %" PRId64 " cannot wait, and may share its GPU: %s", job->id,
                            g_strerror(cause));
}

void gf_booking_end(const GfLocalJob *job)
{
    g_autofree char *name = name_of(job->node, job->id);
    g_autoptr(Booking) booking = gf_store_read(&booking_type, name, NULL);
    gf_store_remove(name);
    if (!booking || !booking->moves)
        return;
    g_autoptr(GArray) numbers = gf_numbers_new();
    gf_numbers_add(numbers, job->id);
    gf_numbers_add(numbers, booking->no_requeue);
    gf_slurm_helper_start("steer", numbers);
}
