#include "model/entry.h"

#include "model/base.h"

const char *const gf_standing_names[] = {"follows-mode", "fenced", "unfenced", NULL};

// clang-format off
GF_DEFINE_RECORD(GfEntry, gf_entry, NULL,
    GF_FIELD(GfEntry, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfEntry, job, INT, PUBLIC),
    GF_FIELD(GfEntry, uid, INT, PRIVATE_USER),
    GF_FIELD(GfEntry, user, TEXT, PRIVATE_USER),
    GF_FIELD(GfEntry, since, INT, PUBLIC),
    GF_FIELD(GfEntry, until, INT, PUBLIC),
    GF_FIELD_OF(GfEntry, cards, RECORDS, gf_card_type),
    GF_FIELD(GfEntry, in_parts, BOOL, PUBLIC),
    GF_FIELD(GfEntry, cgroup, TEXT, PRIVATE_PATH),
    GF_FIELD_AMONG(GfEntry, standing, gf_standing_names),
    GF_FIELD(GfEntry, confined, BOOL, PUBLIC),
    GF_FIELD(GfEntry, watched, BOOL, PUBLIC),
    GF_FIELD(GfEntry, refusal, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfEntry, requeued, BOOL, PUBLIC),
    GF_FIELD(GfEntry, waiters, NAMES, PUBLIC),
    GF_FIELD_OF(GfEntry, denials, RECORDS, gf_event_type),
    GF_FIELD_OF(GfEntry, visitors, RECORDS, gf_event_type),
    GF_FIELD(GfEntry, leftovers_reported, BOOL, PUBLIC));
// clang-format on

gboolean gf_entry_has_ended(const GfEntry *entry)
{
    return entry->until != GF_UNKNOWN;
}

gboolean gf_entry_has_gpu(const GfEntry *entry, const char *device)
{
    GF_FOREACH (const GfCard, card, entry->cards)
        GF_FOREACH (const GfGate, gate, card->gates)
            if (g_strcmp0(gate->path, device) == 0)
                return TRUE;
    return FALSE;
}

void gf_entry_note(GfEntry *entry, GPtrArray *events, const GfEvent *event)
{
    gf_events_add(events, event, (GfEventLimits){G_MAXINT64, .per_user = 32, .total = 128});
    entry->changed = TRUE;
}
