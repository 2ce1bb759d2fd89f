#include "fence/grants.h"

#include "base/base.h"
#include "base/text.h"
#include "fence/survey.h"
#include "host/steps.h"

struct gf_place gf_place_of(const char *path)
{
    struct gf_place place = {0};
    g_autoptr(GPtrArray) names = gf_text_words(path, "/");
    for (guint i = 0; i < names->len && i < GF_PLACE_DEPTH; i++)
        g_strlcpy(place.names[i], names->pdata[i], GF_NAME_SIZE);
    return place;
}

/* FALSE if the job has more device files than a grant holds. */
static gboolean fill(struct gf_grant *grant, const GfEntry *entry, const GfSettings *settings)
{
    static const __u32 standings[] = {0, GF_GRANT_FENCED, GF_GRANT_UNFENCED};
    *grant = (struct gf_grant){(__u32)entry->job, (__u32)entry->uid, .flags = GF_GRANT_BY_STEP};
    g_strlcpy(grant->node, entry->node, sizeof grant->node);
    if (gf_entry_has_ended(entry)) {
        grant->flags |= GF_GRANT_ENDED;
        return TRUE;
    }
    grant->flags |= standings[entry->standing] | (entry->confined ? GF_GRANT_CONFINED : 0) |
                    (settings && settings->tell_jobs == GF_TELL_ALL ? GF_GRANT_TELL_ALL : 0);
    GF_FOREACH (const GfCard, card, entry->cards) {
        GF_FOREACH (const GfCardFile, card_file, card->gates) {
            if (grant->count == GF_MAX_GRANT_DEVICES)
                return FALSE;
            grant->devices[grant->count++] = gf_card_file_number(card_file);
        }
    }
    return TRUE;
}

static gboolean has_device(const struct gf_grant *grant, guint64 device)
{
    for (__u32 i = 0; i < MIN(grant->count, GF_MAX_GRANT_DEVICES); i++)
        if (grant->devices[i] == device)
            return TRUE;
    return FALSE;
}

gboolean gf_grant_is_current(const GfKernel *kernel, const GfEntry *entry,
                             const GfSettings *settings)
{
    struct gf_place place = gf_place_of(entry->cgroup);
    struct gf_grant wanted, actual;
    return fill(&wanted, entry, settings) &&
           gf_kernel_get(kernel, GF_MAP_GRANTS, &place, &actual) &&
           memcmp(&wanted, &actual, sizeof wanted) == 0;
}

static void forget_cached(const GfKernel *kernel, const struct gf_grant *revoked)
{
    g_autoptr(GHashTable) cache = gf_kernel_read(kernel, GF_MAP_GRANTED);
    GHashTableIter each;
    gpointer key;
    for (g_hash_table_iter_init(&each, cache); g_hash_table_iter_next(&each, &key, NULL);) {
        const struct gf_cgroup_and_device *cached = g_bytes_get_data(key, NULL);
        if (has_device(revoked, cached->device))
            gf_kernel_delete(kernel, GF_MAP_GRANTED, cached);
    }
}

gboolean gf_grant_put(const GfKernel *kernel, const GfEntry *entry, const GfSettings *settings)
{
    struct gf_place place = gf_place_of(entry->cgroup);
    struct gf_grant grant, former = {0};
    if (!fill(&grant, entry, settings))
        return FALSE;
    /* A grant from before an upgrade fences the whole job, whose steps were numbered to fit it. */
    if (gf_kernel_get(kernel, GF_MAP_GRANTS, &place, &former) &&
        !(former.flags & GF_GRANT_BY_STEP) && !gf_steps_mark_all(entry->cgroup))
        grant.flags &= ~(__u32)GF_GRANT_BY_STEP;
    if (!gf_kernel_put(kernel, GF_MAP_GRANTS, &place, &grant))
        return FALSE;
    if (grant.count < former.count)
        forget_cached(kernel, &former);
    return TRUE;
}

void gf_grant_delete(const GfKernel *kernel, const GfEntry *entry)
{
    struct gf_place place = gf_place_of(entry->cgroup);
    if (kernel && entry->cgroup)
        gf_kernel_delete(kernel, GF_MAP_GRANTS, &place);
}

GfEntry *gf_grant_to_entry(const struct gf_place *place, const struct gf_grant *grant,
                           const GfGpuList *gpu_list)
{
    GfEntry *entry = gf_record_new(&gf_entry_type);
    entry->changed = TRUE;
    entry->node = g_strdup(gpu_list->node);
    entry->job = grant->job;
    entry->uid = grant->uid;
    gf_entry_begin(entry);
    entry->until = grant->flags & GF_GRANT_ENDED ? entry->since : GF_UNKNOWN;
    entry->cgroup = g_strdup_printf("/%.*s/%.*s/%.*s", GF_NAME_SIZE, place->names[0], GF_NAME_SIZE,
                                    place->names[1], GF_NAME_SIZE, place->names[2]);
    entry->confined = (grant->flags & GF_GRANT_CONFINED) != 0;
    if (grant->flags & (GF_GRANT_FENCED | GF_GRANT_UNFENCED))
        entry->standing =
            grant->flags & GF_GRANT_FENCED ? GF_STANDING_FENCED : GF_STANDING_UNFENCED;
    GF_FOREACH (const GfCard, card, gpu_list->cards) {
        /* A MIG instance's grant has its whole GPU's file too. */
        gboolean is_split = card->managed && card->idx == GF_UNKNOWN;
        if (card->gates->len > 0 && !is_split &&
            has_device(grant, gf_card_file_number(card->gates->pdata[0])))
            g_ptr_array_add(entry->cards, gf_record_copy(&gf_card_type, card));
    }
    return entry;
}

GArray *gf_owners_of(const GfEntry *entry)
{
    GArray *owners = g_array_new(FALSE, FALSE, sizeof(struct gf_owner));
    struct gf_grant grant;
    fill(&grant, entry, NULL);
    for (__u32 i = 0; grant.count > 0 && i <= grant.count; i++) {
        struct gf_owner owner = {grant.uid, i < grant.count ? grant.devices[i] : 0};
        g_array_append_val(owners, owner);
    }
    return owners;
}

void gf_owners_put(const GfKernel *kernel, const GfEntry *entry)
{
    g_autoptr(GArray) owners = gf_owners_of(entry);
    __u32 now = gf_ledger_clock();
    for (guint i = 0; i < owners->len; i++)
        gf_kernel_put(kernel, GF_MAP_OWNERS, &g_array_index(owners, struct gf_owner, i), &now);
}

/* Only each GPU's own file: the user's other jobs may need the rest, such as a MIG parent's. */
void gf_owners_delete(const GfKernel *kernel, const GfEntry *entry)
{
    GF_FOREACH (const GfCard, card, entry->cards) {
        __u32 device = card->gates->len > 0 ? gf_card_file_number(card->gates->pdata[0]) : 0;
        if (device)
            gf_kernel_delete(kernel, GF_MAP_OWNERS, &(struct gf_owner){(__u32)entry->uid, device});
    }
}
