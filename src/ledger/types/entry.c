#include "ledger/types/entry.h"

#include "base/base.h"

const char *const gf_standing_names[] = {"follows-mode", "fenced", "unfenced", NULL};

// clang-format off
GF_DEFINE_RECORD(GfEntry, gf_entry, NULL,
    GF_FIELD(GfEntry, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfEntry, job, INT, PUBLIC),
    GF_FIELD(GfEntry, uid, INT, PRIVATE_USER),
    GF_FIELD(GfEntry, user, TEXT, PRIVATE_USER),
    GF_FIELD(GfEntry, since, INT, PUBLIC),
    GF_FIELD(GfEntry, until, INT, PUBLIC),
    GF_FIELD(GfEntry, since_ms, INT, PUBLIC),
    GF_FIELD(GfEntry, until_ms, INT, PUBLIC),
    GF_FIELD_OF(GfEntry, cards, RECORDS, gf_card_type),
    GF_FIELD(GfEntry, cgroup, TEXT, PRIVATE_PATH),
    GF_FIELD_AMONG(GfEntry, standing, gf_standing_names),
    GF_FIELD(GfEntry, confined, BOOL, PUBLIC),
    GF_FIELD(GfEntry, watched, BOOL, PUBLIC),
    GF_FIELD_OF(GfEntry, denials, RECORDS, gf_event_type),
    GF_FIELD(GfEntry, told, INT, PUBLIC),
    GF_FIELD(GfEntry, told_ms, INT, PUBLIC),
    GF_FIELD_OF(GfEntry, visitors, RECORDS, gf_event_type),
    GF_FIELD(GfEntry, was_idle, BOOL, PUBLIC),
    GF_FIELD(GfEntry, has_stranded, BOOL, PUBLIC),
    GF_FIELD(GfEntry, told_of_stranding, BOOL, PUBLIC),
    GF_FIELD(GfEntry, sharers_noted, BOOL, PUBLIC),
    GF_FIELD(GfEntry, unfenced_reported, BOOL, PUBLIC),
    GF_FIELD(GfEntry, leftovers_reported, BOOL, PUBLIC));
// clang-format on

gboolean gf_entry_has_ended(const GfEntry *entry)
{
    return entry->until != GF_UNKNOWN;
}

static void read_clock(gint64 *seconds, gint64 *milliseconds)
{
    gint64 now = g_get_real_time() / 1000;
    *seconds = now / 1000;
    *milliseconds = now % 1000;
}

void gf_entry_begin(GfEntry *entry)
{
    read_clock(&entry->since, &entry->since_ms);
}

void gf_entry_end(GfEntry *entry)
{
    read_clock(&entry->until, &entry->until_ms);
}

void gf_entry_set_told(GfEntry *entry)
{
    read_clock(&entry->told, &entry->told_ms);
}

gint64 gf_entry_told_time(const GfEntry *entry)
{
    return MAX(entry->told * 1000 + entry->told_ms, gf_entry_start_time(entry));
}

gint64 gf_entry_start_time(const GfEntry *entry)
{
    return entry->since * 1000 + MAX(entry->since_ms, 0);
}

gint64 gf_entry_end_time(const GfEntry *entry)
{
    return gf_entry_has_ended(entry) ? entry->until * 1000 + MAX(entry->until_ms, 0) : G_MAXINT64;
}

gboolean gf_entry_has_gpu(const GfEntry *entry, const char *device)
{
    GF_FOREACH (const GfCard, card, entry->cards)
        if (gf_card_has_file(card, device))
            return TRUE;
    return FALSE;
}

void gf_entry_note(GfEntry *entry, GPtrArray *events, const GfEvent *event)
{
    gf_events_add(events, event, (GfEventLimits){G_MAXINT64, .per_user = 32, .total = 128});
    entry->changed = TRUE;
}

gboolean gf_entry_has_noted(const GfEntry *entry, const GfEvent *event)
{
    GF_FOREACH (const GfEvent, holder, entry->visitors)
        if (gf_event_is_like(holder, event))
            return TRUE;
    return FALSE;
}

void gf_entry_note_once(GfEntry *entry, const GfEvent *event)
{
    if (!gf_entry_has_noted(entry, event))
        gf_entry_note(entry, entry->visitors, event);
}

gboolean gf_other_holder_is_untold(const GfEvent *holder)
{
    return holder->outcome == GF_OUTCOME_HELD && holder->reported == 0 && holder->gpu;
}

gboolean gf_entry_has_untold_holder(const GfEntry *entry)
{
    GF_FOREACH (const GfEvent, holder, entry->visitors)
        if (gf_other_holder_is_untold(holder))
            return TRUE;
    return FALSE;
}
