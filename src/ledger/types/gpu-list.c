#include "ledger/types/gpu-list.h"

#include "base/base.h"
#include "base/numbers.h"
#include "model/gres.h"
#include "model/hostlist.h"

// clang-format off
GF_DEFINE_RECORD(GfCardFile, gf_card_file, NULL,
    GF_FIELD(GfCardFile, path, NAME, PRIVATE_PATH),
    GF_FIELD(GfCardFile, number, INT, PUBLIC),
    GF_FIELD(GfCardFile, is_drm, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfCard, gf_card, NULL,
    GF_FIELD_OF(GfCard, gpu, PART, gf_gpu_type),
    GF_FIELD(GfCard, idx, INT, PUBLIC),
    GF_FIELD(GfCard, shards, INT, PUBLIC),
    GF_FIELD(GfCard, managed, BOOL, PUBLIC),
    GF_FIELD_OF(GfCard, gates, RECORDS, gf_card_file_type));

GF_DEFINE_RECORD(GfGpuList, gf_gpu_list, NULL,
    GF_FIELD(GfGpuList, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfGpuList, doubt, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfGpuList, has_shares, BOOL, PUBLIC),
    GF_FIELD(GfGpuList, is_mixed, BOOL, PUBLIC),
    GF_FIELD(GfGpuList, awaits_gres, BOOL, PUBLIC),
    GF_FIELD(GfGpuList, has_no_epilog, BOOL, PUBLIC),
    GF_FIELD_OF(GfGpuList, cards, RECORDS, gf_card_type),
    GF_FIELD(GfGpuList, conf, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGpuList, gres_conf, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGpuList, gres_stamp, INT, PUBLIC));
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
    GF_FOREACH (const GfCardFile, card_file, card->gates)
        if (g_strcmp0(card_file->path, path) == 0)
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

GArray *gf_gpu_list_indexes_of_job(const GfGpuList *gpu_list, const GfClusterIndex *index,
                                   gint64 job)
{
    GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(index, gpu_list->node)) {
        if (job_on_node->job->id != job)
            continue;
        g_autoptr(GArray) whole = gf_gres_gpu_indexes(job_on_node->gres, FALSE);
        g_autoptr(GArray) parts = gf_gres_gpu_indexes(job_on_node->gres, TRUE);
        if (!whole || !parts)
            break;
        g_array_append_vals(whole, parts->data, parts->len);
        gf_numbers_sort(whole);
        return g_steal_pointer(&whole);
    }
    return NULL;
}

GPtrArray *gf_gpu_list_pick(const GfGpuList *gpu_list, const GArray *indexes)
{
    g_autoptr(GPtrArray) picked = g_ptr_array_new_with_free_func(gf_card_free);
    GF_FOREACH (const GfCard, card, gpu_list->cards)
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

gboolean gf_gpu_list_numbers_hold(const GfGpuList *gpu_list, const GPtrArray *cards,
                                  gboolean confined)
{
    GF_FOREACH (const GfCard, own, cards) {
        if (!confined && own->idx != own_index)
            return FALSE;
        GF_FOREACH (const GfCard, other, gpu_list->cards) {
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
