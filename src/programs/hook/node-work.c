#include "programs/hook/node-work.h"

#include "fence/scan.h"
#include "fence/transaction.h"
#include "programs/hook/allocation.h"
#include "programs/hook/answer.h"

#include <unistd.h>

#define RETRY_PAUSE (100 * G_TIME_SPAN_MILLISECOND)
#define RETRIES 50

static GfTransaction *open_transaction(void)
{
    g_autoptr(GError) error = NULL;
    GfTransaction *transaction = gf_transaction_open(&error);
    if (!transaction)
        gf_answer(GF_SAY_LOG, error->message);
    return transaction;
}

static void commit(GfTransaction *transaction)
{
    gf_transaction_commit(transaction, NULL);
    gf_answer_all(GF_SAY_LOG, transaction->ledger->notices);
}

void gf_node_work_at_slurmd_start(void)
{
    g_autoptr(GfGpuList) gpu_list = gf_allocation_survey_slurmd(getppid());
    g_autoptr(GfTransaction) transaction = open_transaction();
    if (!transaction) {
        /* Jobs must not get their GPUs by a former slurmd's list. */
        g_autoptr(GError) error = NULL;
        gf_state_free(gf_state_read(&error));
        if (!error || error->domain != GF_STORE_TOO_NEW)
            gf_gpu_list_write(gpu_list);
        return;
    }
    gf_ledger_put_gpu_list(transaction->ledger, g_steal_pointer(&gpu_list));
    const GfState *state = transaction->ledger->state;
    if (state->mode != state->wanted)
        gf_transaction_pursue(transaction, state->wanted);
    commit(transaction);
}

void gf_node_work_raise_fence(GfLocalJob *job)
{
    gboolean is_fenced = job->entry && job->entry->standing == GF_STANDING_FENCED;
    if (job->kernel || (job->state->mode == GF_MODE_OFF && !is_fenced))
        return;
    g_autoptr(GfTransaction) transaction = open_transaction();
    if (transaction)
        commit(transaction);
    job->kernel = gf_kernel_open_for_job();
}

void gf_node_work_fall_back(const char *cause)
{
    g_autoptr(GfTransaction) transaction = open_transaction();
    if (!transaction)
        return;
    gf_transaction_fall_back(transaction, GF_MODE_AUDIT, cause);
    commit(transaction);
}

static void scan_if_due(void)
{
    g_autoptr(GfCluster) jobs = NULL;
    if (gf_scan_is_due())
        gf_scan_run(&jobs);
}

void gf_node_work_after_prolog(void)
{
    if (gf_store_find_daemon() == GF_DAEMON_ABSENT && gf_answer_release_slurm())
        scan_if_due();
}

static gboolean take_turn(void)
{
    g_autoptr(GfTransaction) transaction = gf_transaction_try();
    if (transaction)
        commit(transaction);
    return transaction != NULL;
}

void gf_node_work_after_epilog(const GfLocalJob *job)
{
    if (gf_store_find_daemon() != GF_DAEMON_ABSENT)
        return;
    gboolean is_alone = gf_answer_release_slurm();
    /* One turn retires every job that has ended, so in a burst most hooks need none. */
    for (int i = 0; !take_turn() && is_alone && i < RETRIES; i++) {
        g_usleep(RETRY_PAUSE);
        g_autoptr(GfEntry) entry = gf_entry_read(job->node, job->id);
        if (!entry)
            break;
    }
    if (is_alone && job->entry && job->entry->cards->len > 0)
        scan_if_due();
}
