#include "ledger/types/roster.h"

#include "base/base.h"
#include "base/numbers.h"
#include "model/gres.h"
#include "model/hostlist.h"

// clang-format off
GF_DEFINE_RECORD(GfGate, gf_gate, NULL,
    GF_FIELD(GfGate, path, NAME, PRIVATE_PATH),
    GF_FIELD(GfGate, number, INT, PUBLIC),
    GF_FIELD(GfGate, is_drm, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfCard, gf_card, NULL,
    GF_FIELD_OF(GfCard, gpu, PART, gf_gpu_type),
    GF_FIELD(GfCard, idx, INT, PUBLIC),
    GF_FIELD(GfCard, managed, BOOL, PUBLIC),
    GF_FIELD_OF(GfCard, gates, RECORDS, gf_gate_type));

GF_DEFINE_RECORD(GfRoster, gf_roster, NULL,
    GF_FIELD(GfRoster, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfRoster, doubt, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfRoster, has_shares, BOOL, PUBLIC),
    GF_FIELD(GfRoster, is_mixed, BOOL, PUBLIC),
    GF_FIELD(GfRoster, awaits_gres, BOOL, PUBLIC),
    GF_FIELD(GfRoster, has_no_epilog, BOOL, PUBLIC),
    GF_FIELD_OF(GfRoster, cards, RECORDS, gf_card_type),
    GF_FIELD(GfRoster, conf, TEXT, PRIVATE_PATH),
    GF_FIELD(GfRoster, gres_conf, TEXT, PRIVATE_PATH),
    GF_FIELD(GfRoster, gres_stamp, INT, PUBLIC));
// clang-format on

const GfCard *gf_cards_find(const GPtrArray *cards, const char *device)
{
    GF_FOREACH (const GfCard, card, cards)
        if (g_strcmp0(card->gpu->device, device) == 0)
            return card;
    return NULL;
}

gboolean gf_card_has_file(const GfCard *card, const char *path)
{
    GF_FOREACH (const GfGate, gate, card->gates)
        if (g_strcmp0(gate->path, path) == 0)
            return TRUE;
    return FALSE;
}

GfMachine *gf_cards_to_machine(const GPtrArray *cards)
{
    GfMachine *machine = gf_record_new(&gf_machine_type);
    GF_FOREACH (const GfCard, card, cards)
        g_ptr_array_add(machine->gpus, gf_record_copy(&gf_gpu_type, card->gpu));
    return machine;
}

GArray *gf_roster_indexes_of_job(const GfRoster *roster, const GfClusterIndex *index, gint64 job)
{
    GF_FOREACH (const GfTenant, tenant, gf_cluster_tenants(index, roster->node)) {
        if (tenant->job->id != job)
            continue;
        g_autoptr(GArray) whole = gf_gres_gpu_indexes(tenant->gres, FALSE);
        g_autoptr(GArray) parts = gf_gres_gpu_indexes(tenant->gres, TRUE);
        if (!whole || !parts)
            break;
        g_array_append_vals(whole, parts->data, parts->len);
        gf_numbers_sort(whole);
        return g_steal_pointer(&whole);
    }
    return NULL;
}

GPtrArray *gf_roster_pick(const GfRoster *roster, const GArray *indexes)
{
    g_autoptr(GPtrArray) picked = g_ptr_array_new_with_free_func(gf_card_free);
    GF_FOREACH (const GfCard, card, roster->cards)
        if (gf_numbers_contain(indexes, card->idx))
            g_ptr_array_add(picked, gf_record_copy(&gf_card_type, card));
    return picked->len == indexes->len ? g_steal_pointer(&picked) : NULL;
}

char *gf_cards_describe(const GPtrArray *cards)
{
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    GF_FOREACH (const GfCard, card, cards)
        g_ptr_array_add(devices, card->gpu->device);
    return cards->len > 0 ? gf_hostlist_fold_sorted(devices) : g_strdup("no GPU");
}

gboolean gf_roster_numbers_hold(const GfRoster *roster, const GPtrArray *cards, gboolean confined)
{
    GF_FOREACH (const GfCard, own, cards) {
        if (!confined && own->idx != own_index)
            return FALSE;
        GF_FOREACH (const GfCard, other, roster->cards) {
            if (g_str_equal(other->gpu->device, own->gpu->device))
                break;
            gboolean only_fence_hides_it =
                !(confined && other->managed) && !gf_cards_find(cards, other->gpu->device);
            if (only_fence_hides_it && other->gpu->vendor == own->gpu->vendor)
                return FALSE;
        }
    }
    return TRUE;
}
