#include "fence/jobs.h"

#include "collect/cgroup-tree.h"
#include "collect/file.h"
#include "fence/leftovers.h"
#include "fence/visitors.h"
#include "ledger/leases.h"
#include "model/base.h"
#include "model/moment.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

void gf_job_leave_to_slurm(GfKeeper *keeper, const char *node, gint64 job, const char *cause)
{
    gf_ledger_notice(keeper->ledger, "job %" PRId64 " is left to Slurm: %s", job, cause);
    GfEntry *entry = gf_ledger_find(keeper->ledger, node, job);
    if (entry)
        gf_ledger_drop(keeper->ledger, entry);
}

static gboolean store_or_leave(GfKeeper *keeper, GfEntry *entry)
{
    g_autoptr(GError) error = NULL;
    if (!gf_ledger_write_entry(entry, &error))
        gf_job_leave_to_slurm(keeper, entry->node, entry->job, error->message);
    return !error;
}

GfEntry *gf_job_begin(GfKeeper *keeper, const char *node, gint64 job, gint64 uid, GPtrArray *cards)
{
    GfLedger *ledger = keeper->ledger;
    GfEntry *former = gf_ledger_find(ledger, node, job);
    if (former) {
        /* It was requeued, and has come back. */
        g_ptr_array_unref(gf_leases_revoke(node, job));
        former->until = gf_entry_has_ended(former) ? former->until : gf_now();
        gf_ledger_retire(ledger, former);
    }

    GfEntry *entry = gf_record_append(ledger->entries, &gf_entry_type);
    entry->node = g_strdup(node);
    entry->job = job;
    entry->uid = uid;
    entry->since = gf_now();
    g_ptr_array_extend_and_steal(entry->cards, cards);
    entry->watched = keeper->kernel && ledger->state->mode != GF_MODE_OFF;
    if (entry->watched && entry->cards->len > 0)
        gf_visitors_add_holders(keeper->kernel, ledger, entry);
    return store_or_leave(keeper, entry) ? entry : NULL;
}

/* Under v1 a slurmstepd is not under its job's filter, so its child steps in to ask. */
static void join_legacy_filter(const char *cgroup)
{
    g_autofree char *mount = gf_cgroups_legacy_mount("devices");
    g_autofree char *path = g_strconcat(mount, cgroup, "/tasks", NULL);
    gf_file_tell_kernel(path, "0");
}

/* access() goes through the device filters without waking the driver. The fence lets us pass. */
static gboolean is_filtered(const GfCard *card)
{
    return access(card->gpu->device, R_OK) != 0 && errno == EPERM;
}

/* Sets `confined`, and returns a GPU on which Slurm's filter and the entry differ, if any. */
static const GfCard *find_disagreement(const GfRoster *roster, GfEntry *entry)
{
    const GfCard *differing = NULL;
    GF_FOREACH (const GfCard, card, roster->cards) {
        /* A GPU that is cut into MIG instances is open along with any of them. */
        if ((card->managed && card->idx == GF_UNKNOWN) || !gf_root_exists("", card->gpu->device))
            continue;
        gboolean filtered = is_filtered(card);
        gboolean is_own = gf_cards_find(entry->cards, card->gpu->device) != NULL;
        entry->confined |= filtered;
        if (card->managed ? filtered == is_own : filtered)
            differing = card;
    }
    return entry->confined ? differing : NULL;
}

void gf_job_bind(GfKeeper *keeper, GfEntry *entry, const char *cgroup)
{
    GfLedger *ledger = keeper->ledger;
    const GfRoster *roster = gf_ledger_roster(ledger, entry->node);
    if (!roster) {
        gf_job_leave_to_slurm(keeper, entry->node, entry->job, "the node's list of GPUs was lost");
        return;
    }
    if (gf_cgroups_are_legacy())
        join_legacy_filter(cgroup);
    const GfCard *differing = find_disagreement(roster, entry);
    if (differing) {
        g_autofree char *cause = g_strdup_printf("Slurm's own filter and gres.conf disagree on %s; "
                                                 "if gres.conf was edited, restart slurmd",
                                                 differing->gpu->device);
        gf_job_leave_to_slurm(keeper, entry->node, entry->job, cause);
        return;
    }

    entry->cgroup = g_strdup(cgroup);
    if (!gf_roster_numbers_hold(roster, entry->cards, entry->confined))
        entry->standing = keeper->kernel && ledger->state->mode == GF_MODE_ENFORCE
                              ? GF_STANDING_FENCED
                              : GF_STANDING_UNFENCED;
    gf_visitors_add_sharers(ledger, entry);
    store_or_leave(keeper, entry);
}

void gf_job_end(GfKeeper *keeper, GfEntry *entry)
{
    if (gf_entry_has_ended(entry))
        return;
    g_ptr_array_unref(gf_leases_revoke(entry->node, entry->job));
    entry->until = gf_now();
    entry->changed = TRUE;
    if (keeper->kernel && entry->cards->len > 0)
        gf_leftovers_find_escaped(keeper->kernel, keeper->ledger, entry);
}
