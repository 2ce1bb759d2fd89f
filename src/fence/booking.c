#include "fence/booking.h"

#include "collect/controller.h"
#include "fence/visitors.h"
#include "model/base.h"
#include "model/gres.h"
#include "model/numbers.h"
#include "model/text.h"

#include <inttypes.h>

struct GfBooking {
    char *node;
    gint64 job;
    gboolean enforce;
    gboolean is_defective; /* this Slurm is known to give GPUs out twice */
    GArray *unsure;        /* the other jobs, of which it is not known what they have */
    GArray *in_parts;      /* and those known to have shards or MPS */
    char *gpus;

    gboolean is_part; /* of the job itself */
    GArray *rivals;
    gboolean requeued;
    GError *error;
};

GfBooking *gf_booking_new(const GfKeeper *keeper, const GfEntry *entry, GfRelease release)
{
    const GfLedger *ledger = keeper->ledger;
    const GfRoster *roster = gf_ledger_roster(ledger, entry->node);
    g_autoptr(GPtrArray) sharers = gf_visitors_list_sharers(ledger, entry);
    gboolean is_defective = gf_release_before(release, GF_RELEASE_SHARDS_FIXED);
    if (!roster || !roster->has_shares || entry->cards->len == 0 ||
        (sharers->len == 0 && !is_defective) || ledger->state->mode == GF_MODE_OFF)
        return NULL;

    GfBooking *booking = g_new(GfBooking, 1);
    *booking = (GfBooking){
        .node = g_strdup(entry->node),
        .job = entry->job,
        .enforce = ledger->state->mode == GF_MODE_ENFORCE,
        .is_defective = is_defective,
        .unsure = gf_numbers_new(),
        .in_parts = gf_numbers_new(),
        .gpus = gf_cards_describe(entry->cards),
        .rivals = gf_numbers_new(),
    };
    GF_FOREACH (const GfEntry, other, sharers)
        gf_numbers_add(other->in_parts ? booking->in_parts : booking->unsure, other->job);
    return booking;
}

void gf_booking_free(GfBooking *booking)
{
    if (!booking)
        return;
    g_free(booking->node);
    g_array_unref(booking->unsure);
    g_array_unref(booking->in_parts);
    g_free(booking->gpus);
    g_array_unref(booking->rivals);
    g_clear_error(&booking->error);
    g_free(booking);
}

/* The controller has the last word: an entry may be that of a job that has just ended. */
static void find_rivals(GfBooking *booking, const GArray *jobs)
{
    g_autoptr(GfCluster) cluster = gf_controller_query_jobs(jobs, &booking->error);
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    const GPtrArray *tenants = gf_cluster_tenants(index, booking->node);
    GF_FOREACH (const GfTenant, own, tenants) {
        if (gf_tenant_has_parts(own))
            gf_numbers_add(booking->in_parts, own->job->id);
        if (own->job->id != booking->job)
            continue;
        booking->is_part = gf_tenant_has_parts(own);
        GF_FOREACH (const GfTenant, other, tenants)
            if (gf_tenant_intrudes(own, other))
                gf_numbers_add(booking->rivals, other->job->id);
    }
    gf_numbers_sort(booking->in_parts);
    gf_numbers_sort(booking->rivals);
}

void gf_booking_resolve(GfBooking *booking)
{
    /* Shard jobs are the common case, and need not ask again about those that came before. */
    g_autoptr(GArray) first = g_array_copy(booking->unsure), then = g_array_copy(booking->in_parts);
    gf_numbers_add(first, booking->job);
    find_rivals(booking, first);
    if (!booking->error && !booking->is_part && (then->len > 0 || booking->is_defective)) {
        gf_numbers_add(then, booking->job);
        /* An allocation with no step yet is not in the ledger, so ask about every job. */
        if (booking->is_defective)
            g_array_set_size(then, 0);
        find_rivals(booking, then);
    }
    if (!booking->enforce || booking->rivals->len == 0)
        return;

    g_autoptr(GArray) jobs = g_array_copy(booking->rivals);
    g_array_prepend_val(jobs, booking->job);
    g_clear_error(&booking->error);
    g_autofree char *answer = gf_controller_command("requeue", jobs, &booking->error);
    booking->requeued = g_strcmp0(answer, "requeued\n") == 0;
}

static char *describe(const GfBooking *booking)
{
    g_autofree char *rivals = gf_numbers_summarize(booking->rivals, 8);
    return g_strdup_printf("Slurm gave job %" PRId64 " %s%s while job %s has %s", booking->job,
                           booking->is_part ? "a part of " : "", booking->gpus, rivals,
                           booking->is_part ? "it whole" : "a part of it");
}

void gf_booking_record(const GfBooking *booking, GfKeeper *keeper)
{
    GfLedger *ledger = keeper->ledger;
    g_autofree char *number = g_strdup_printf("%" PRId64, booking->job);
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        gboolean in_parts = gf_numbers_contain(booking->in_parts, entry->job);
        gboolean is_awaited = booking->requeued && gf_numbers_contain(booking->rivals, entry->job);
        if (!g_str_equal(entry->node, booking->node))
            continue;
        if (is_awaited)
            gf_strings_add_once(entry->waiters, number);
        entry->changed |= is_awaited || (in_parts && !entry->in_parts);
        entry->in_parts |= in_parts;
    }

    if (booking->error)
        gf_ledger_notice(ledger, "job %s %s: %s", number,
                         booking->rivals->len > 0 ? "could not be requeued"
                                                  : "may have a GPU that was given out twice",
                         booking->error->message);
    GfEntry *entry = gf_ledger_find(ledger, booking->node, booking->job);
    if (booking->rivals->len == 0)
        return;
    g_autofree char *conflict = describe(booking);
    const char *result = booking->requeued ? "it is back in the queue until the GPU is free"
                                           : "it ends without running; please submit it again";
    gf_ledger_notice(ledger, "%s; %s", conflict,
                     booking->enforce ? result : "under enforce it would not run");
    if (!entry || !booking->enforce)
        return;
    entry->refusal = g_strdup_printf("%s; %s", conflict, result);
    entry->requeued = booking->requeued;
    g_ptr_array_set_size(entry->cards, 0);
    entry->changed = TRUE;
}

void gf_booking_release(gint64 first, const GPtrArray *waiters)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, first);
    GF_FOREACH (const char, waiter, waiters)
        gf_numbers_add(jobs, gf_text_number(waiter));
    if (jobs->len > 1)
        g_free(gf_controller_command("release", jobs, NULL));
}
