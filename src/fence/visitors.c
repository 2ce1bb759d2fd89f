#include "fence/visitors.h"

#include "fence/sightings.h"
#include "model/base.h"

void gf_visitors_add_holders(const GfKernel *kernel, GfLedger *ledger, GfEntry *only)
{
    g_autoptr(GPtrArray) holders = gf_sightings_scan(kernel, ledger);
    if (!holders)
        return;
    GF_FOREACH (GfEvent, holder, holders) {
        holder->outcome = GF_OUTCOME_HELD;
        GF_FOREACH (GfEntry, entry, ledger->entries)
            if ((!only || entry == only) && entry->job != holder->job &&
                !gf_entry_has_ended(entry) && gf_entry_has_gpu(entry, holder->gpu))
                gf_entry_note(entry, entry->visitors, holder);
    }
}

GPtrArray *gf_visitors_list_sharers(const GfLedger *ledger, const GfEntry *entry)
{
    GPtrArray *sharers = g_ptr_array_new();
    GF_FOREACH (GfEntry, other, ledger->entries) {
        gboolean shares = FALSE;
        GF_FOREACH (const GfCard, card, entry->cards)
            shares |= gf_cards_find(other->cards, card->gpu->device) != NULL;
        /* Several slurmd on one machine are several nodes, whatever files they name. */
        if (shares && other->job != entry->job && g_str_equal(other->node, entry->node) &&
            !gf_entry_has_ended(other))
            g_ptr_array_add(sharers, other);
    }
    return sharers;
}

static void add_sharer(GfEntry *entry, const GfEntry *sharer)
{
    GF_FOREACH (const GfCard, card, entry->cards) {
        if (!gf_cards_find(sharer->cards, card->gpu->device))
            continue;
        g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_SHARED);
        event->uid = sharer->uid;
        event->job = sharer->job;
        event->gpu = g_strdup(card->gpu->device);
        event->text = g_strdup("Slurm gave its job this GPU too");
        gf_entry_note(entry, entry->visitors, event);
    }
}

void gf_visitors_add_sharers(GfLedger *ledger, GfEntry *entry)
{
    g_autoptr(GPtrArray) sharers = gf_visitors_list_sharers(ledger, entry);
    GF_FOREACH (GfEntry, other, sharers) {
        if (!other->cgroup)
            continue;
        add_sharer(entry, other);
        add_sharer(other, entry);
    }
}
