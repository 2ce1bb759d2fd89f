#include "fence/other-holders.h"

#include "base/base.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "ledger/seen-trespassers.h"

static gboolean ran_during(const GfEntry *entry, gint64 first, gint64 last)
{
    return gf_entry_start_time(entry) <= last && first <= gf_entry_end_time(entry);
}

static gboolean claim_all(GfLedger *ledger, const GPtrArray *entries)
{
    GF_FOREACH (GfEntry, entry, entries)
        if (!gf_ledger_claim(ledger, entry))
            return FALSE;
    return TRUE;
}

GPtrArray *gf_other_holders_claim_owners(GfLedger *ledger, const GfEvent *event, gint64 first,
                                         gint64 last)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    GF_FOREACH (GfEntry, entry, ledger->entries)
        if (entry->job != event->job && ran_during(entry, first, last) &&
            gf_entry_has_gpu(entry, event->gpu))
            g_ptr_array_add(hosts, entry);
    return claim_all(ledger, hosts) ? g_steal_pointer(&hosts) : NULL;
}

/* A job that ended with no epilog keeps its entry for a while, and shares nothing. */
static gboolean has_certain_times(const GfEntry *entry)
{
    return gf_entry_has_ended(entry) ? entry->until_ms != GF_UNKNOWN
                                     : gf_root_exists(gf_cgroups_job_mount(), entry->cgroup);
}

static GPtrArray *list_sharers(const GfLedger *ledger, const GfEntry *entry)
{
    GPtrArray *sharers = g_ptr_array_new();
    GF_FOREACH (GfEntry, other, ledger->entries) {
        gboolean shares = FALSE;
        GF_FOREACH (const GfCard, card, entry->cards)
            shares |= gf_cards_find(other->cards, card->gpu->device) != NULL;
        /* Several slurmd on one machine are several nodes, whatever files they name. */
        if (shares && other != entry && other->cgroup && g_str_equal(other->node, entry->node) &&
            ran_during(other, gf_entry_start_time(entry), gf_entry_end_time(entry)) &&
            has_certain_times(other))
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
        event->time = event->last = MAX(entry->since, sharer->since);
        event->uid = sharer->uid;
        event->job = sharer->job;
        event->gpu = g_strdup(card->gpu->device);
        event->text = g_strdup("Slurm gave its job this GPU too");
        gf_entry_note_once(entry, event);
    }
}

void gf_other_holders_add_sharers(GfLedger *ledger)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (entry->sharers_noted || !entry->cgroup || entry->cards->len == 0)
            continue;
        g_autoptr(GPtrArray) sharers = list_sharers(ledger, entry);
        if (sharers->len == 0 || !has_certain_times(entry) || !gf_ledger_claim(ledger, entry) ||
            !claim_all(ledger, sharers))
            continue;
        GF_FOREACH (GfEntry, other, sharers) {
            add_sharer(entry, other);
            add_sharer(other, entry);
        }
        entry->sharers_noted = entry->changed = TRUE;
    }
}

static void add_users(GfEntry *entry)
{
    GF_FOREACH (const GfCard, card, entry->cards) {
        g_autoptr(GPtrArray) users = gf_seen_trespassers_read(card->gpu->device);
        GF_FOREACH (const GfEvent, user, users)
            if (user->job != entry->job)
                gf_entry_note_once(entry, user);
    }
}

gboolean gf_other_holders_have_news(GfEntry *entry)
{
    add_users(entry);
    return gf_entry_has_untold_holder(entry);
}

GPtrArray *gf_other_holders_tell(GfEntry *entry)
{
    GPtrArray *lines = gf_strings_new();
    add_users(entry);
    GF_FOREACH (GfEvent, holder, entry->visitors) {
        if (!gf_other_holder_is_untold(holder))
            continue;
        holder->reported = holder->count;
        entry->changed = TRUE;
        g_autofree char *who = gf_event_describe_process(holder);
        g_ptr_array_add(lines, g_strdup_printf("job %" PRId64 " shares %s with %s: %s.", entry->job,
                                               holder->gpu, who, holder->text));
    }
    return lines;
}
