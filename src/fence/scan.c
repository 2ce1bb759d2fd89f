#include "fence/scan.h"

#include "base/base.h"
#include "fence/job-processes.h"
#include "fence/leftovers.h"
#include "fence/transaction.h"
#include "fence/trespassers.h"
#include "ledger/seen-trespassers.h"
#include "model/node/expected.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Its times say when the last scan began, and when the next is due. They need no room on a disk. */
#define STAMP GF_LEDGER_FOLDER "/scan"
#define PAUSE_PER_COST 50
#define LONGEST_PAUSE (5 * G_TIME_SPAN_MINUTE)

static gint64 microseconds(struct timespec time)
{
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static struct timespec timespec_of(gint64 moment)
{
    return (struct timespec){moment / G_USEC_PER_SEC, moment % G_USEC_PER_SEC * 1000};
}

gboolean gf_scan_is_due(void)
{
    struct stat stamp = {0};
    (void)stat(STAMP, &stamp);
    gint64 wait = microseconds(stamp.st_mtim) - g_get_real_time();
    /* The clock may have been set back. */
    return wait <= 0 || wait > LONGEST_PAUSE;
}

static gboolean is_user(const GfTrespasser *trespasser)
{
    return trespasser->activity == GF_ACTIVITY_COMPUTES ||
           (trespasser->activity == GF_ACTIVITY_UNKNOWN && !trespasser->has_own_gpus &&
            trespasser->why != GF_WHY_ALLOWED);
}

static gboolean user_has_gpu(const GfLedger *ledger, const GfEvent *holder)
{
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (entry->uid == holder->uid && !gf_entry_has_ended(entry) &&
            gf_entry_has_gpu(entry, holder->gpu))
            return TRUE;
    return FALSE;
}

/* One that is still in its job's cgroup. Returns whether it was killed. */
static gboolean end_leftover(GfLedger *ledger, const GfTrespasser *trespasser)
{
    if (trespasser->why != GF_WHY_JOB_ENDED ||
        !gf_leftover_must_go(ledger->state, trespasser->activity))
        return FALSE;
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (entry->job != trespasser->event->job || !gf_entry_has_ended(entry) ||
            !gf_ledger_claim(ledger, entry) || gf_leftovers_are_a_new_run(entry) ||
            !gf_job_process_kill(trespasser->process))
            continue;
        g_autoptr(GfEvent) event =
            gf_leftover_event(entry, trespasser->process, trespasser->event->gpu, TRUE);
        gf_ledger_log(ledger, event);
        return TRUE;
    }
    return FALSE;
}

/* One outside every job, on a GPU that its user's job had until lately. Returns as above. */
static gboolean deal_with_escaped(GfLedger *ledger, const GfTrespasser *trespasser,
                                  const GPtrArray *ended)
{
    const GfProcess *process = trespasser->process;
    const GfHold hold = {trespasser->event->gpu, trespasser->activity, GF_UNKNOWN};
    if (process->place == GF_PLACE_JOB || process->uid == 0 ||
        user_has_gpu(ledger, trespasser->event) ||
        gf_expected_holder(ledger->state->settings, process, &hold))
        return FALSE;
    GF_FOREACH (const GfEntry, entry, ended) {
        if (entry->uid != process->uid || !gf_entry_has_gpu(entry, hold.device))
            continue;
        gboolean killed = ledger->state->settings->kill_leftovers &&
                          hold.activity == GF_ACTIVITY_COMPUTES && gf_job_process_kill(process);
        g_autoptr(GfEvent) event = gf_leftover_event(entry, process, hold.device, killed);
        gf_ledger_log(ledger, event);
        return killed;
    }
    return FALSE;
}

static gboolean was_recorded(const GfEvent *holder)
{
    g_autoptr(GPtrArray) users = gf_seen_trespassers_read(holder->gpu);
    GF_FOREACH (const GfEvent, user, users)
        if (user->pid == holder->pid && gf_event_is_like(user, holder))
            return TRUE;
    return FALSE;
}

static void record(GfLedger *ledger, const GfTrespasser *trespasser)
{
    g_autoptr(GfEvent) event = gf_record_copy(&gf_event_type, trespasser->event);
    gboolean is_owner = trespasser->why == GF_WHY_ALLOWED && user_has_gpu(ledger, event);
    gboolean is_news = is_user(trespasser) && !is_owner;
    if (trespasser->has_own_gpus && !is_news)
        return;
    /* Jobs are told of those that are not marked as reported. */
    event->reported = is_news ? 0 : event->count;
    GF_FOREACH (GfEntry, entry, ledger->entries)
        if (entry->job != event->job && !gf_entry_has_ended(entry) &&
            gf_entry_has_gpu(entry, event->gpu) && !gf_entry_has_noted(entry, event) &&
            gf_ledger_claim(ledger, entry))
            gf_entry_note_once(entry, event);
    if (!is_news)
        return;

    gboolean is_first = !was_recorded(event);
    gf_seen_trespassers_add(event);
    /* The kernel did not record this open, as a healthy job's would look the same. */
    if (trespasser->has_own_gpus)
        event->outcome = GF_OUTCOME_WOULD_DENY;
    if (is_first && trespasser->why != GF_WHY_ALLOWED)
        gf_ledger_log(ledger, event);
}

static GPtrArray *list_ended_since(const GfLedger *ledger, gint64 moment)
{
    GPtrArray *ended = gf_entries_retired_since(moment);
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (gf_entry_has_ended(entry))
            g_ptr_array_add(ended, gf_record_copy(&gf_entry_type, entry));
    for (guint i = ended->len; i-- > 0;)
        if (gf_entry_end_time(ended->pdata[i]) < moment / 1000)
            g_ptr_array_remove_index(ended, i);
    return ended;
}

static gboolean act_on(const GPtrArray *trespassers, gint64 last_scan)
{
    gboolean matters = FALSE;
    GF_FOREACH (const GfTrespasser, trespasser, trespassers)
        matters |= !trespasser->has_own_gpus || is_user(trespasser);
    g_autoptr(GfTransaction) transaction = matters ? gf_transaction_open(NULL) : NULL;
    if (!transaction)
        return !matters;
    GfLedger *ledger = transaction->ledger;
    g_autoptr(GPtrArray) ended = list_ended_since(ledger, last_scan);
    GF_FOREACH (const GfTrespasser, trespasser, trespassers)
        if (!end_leftover(ledger, trespasser) && !deal_with_escaped(ledger, trespasser, ended))
            record(ledger, trespasser);
    gf_transaction_commit(transaction, NULL);
    return TRUE;
}

void gf_scan_run(GfCluster **jobs)
{
    gint64 start = g_get_real_time();
    g_autoptr(GfKernel) kernel = gf_kernel_open();
    g_autoptr(GfState) state = kernel ? gf_state_read(NULL) : NULL;
    if (!state || state->mode == GF_MODE_OFF) {
        gf_seen_trespassers_expire(start);
        return;
    }

    GF_AUTOCLOSE int stamp = open(STAMP, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    struct stat former = {0};
    if (stamp >= 0 && flock(stamp, LOCK_EX | LOCK_NB) != 0)
        return;
    (void)fstat(stamp, &former);
    g_autoptr(GPtrArray) trespassers = gf_trespassers_find(kernel, jobs);
    gint64 pause = MIN((g_get_real_time() - start) * PAUSE_PER_COST, LONGEST_PAUSE);
    gboolean is_done = trespassers && act_on(trespassers, microseconds(former.st_atim));
    if (is_done)
        gf_seen_trespassers_expire(start);
    (void)futimens(stamp, (struct timespec[]){is_done ? timespec_of(start) : former.st_atim,
                                              timespec_of(g_get_real_time() + pause)});
}
