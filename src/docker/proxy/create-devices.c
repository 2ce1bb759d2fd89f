/*
 * --gpus and --device choose among the job's GPUs. The engine sees neither: it counts the node's.
 */
#include "docker/proxy/create.h"

#include "docker/devices.h"
#include "docker/proxy/schema.h"
#include "model/path.h"
#include "model/text.h"

#include <string.h>

#define DRIVER_CAPABILITIES "compute|compat32|graphics|utility|video|display|ngx"

static const GfCard *find_by_number(const GfEntry *entry, gint64 number)
{
    /* Where nothing hides the other GPUs from a job, it knows its own by the node's numbers. */
    if (entry->standing == GF_STANDING_UNFENCED && !entry->confined)
        GF_FOREACH (const GfCard, card, entry->cards)
            if (card->idx == number)
                return card;
    return number < entry->cards->len ? entry->cards->pdata[number] : NULL;
}

static const GfCard *find_card(const GfEntry *entry, const char *name)
{
    if (gf_text_number(name) != GF_UNKNOWN)
        return find_by_number(entry, gf_text_number(name));
    GF_FOREACH (const GfCard, card, entry->cards)
        if (card->gpu->uuid && g_ascii_strcasecmp(card->gpu->uuid, name) == 0)
            return card;
    return NULL;
}

static gboolean refuse_gpus(const GfEntry *entry, const char *wish, GError **error)
{
    guint count = entry->cards->len;
    if (count == 0)
        return gf_refuse(error,
                         "--gpus %s is refused, as job %" PRId64 " has no GPU on this node; "
                         "ask Slurm for one with --gres=gpu:1",
                         wish, entry->job);
    return gf_refuse(error,
                     "--gpus %s is refused, as job %" PRId64 " has %u GPU%s on this node, "
                     "numbered from 0; use --gpus all, or ask Slurm for more",
                     wish, entry->job, count, gf_plural(count));
}

/* `count` is negative for all. */
static gboolean pick_first(const GfEntry *entry, gint64 count, GfLease *lease, GError **error)
{
    g_autofree char *wish = count < 0 ? g_strdup("all") : g_strdup_printf("%" PRId64, count);
    if (count > entry->cards->len || (count < 0 && entry->cards->len == 0))
        return refuse_gpus(entry, wish, error);
    GF_FOREACH (const GfCard, card, entry->cards)
        if (count < 0 || card_index < count)
            gf_strings_add_once(lease->gpus, card->gpu->device);
    return TRUE;
}

static gboolean pick_named(const GfEntry *entry, const char *id, GfLease *lease, GError **error)
{
    const char *name = gf_matches("(nvidia|amd)\\.com/gpu=.*", id) ? strchr(id, '=') + 1 : id;
    if (g_str_equal(name, "all"))
        return pick_first(entry, -1, lease, error);
    const GfCard *card = find_card(entry, name);
    g_autofree char *shown = gf_text_clip(id), *wish = g_strconcat("device=", shown, NULL);
    if (card)
        gf_strings_add_once(lease->gpus, card->gpu->device);
    return card || refuse_gpus(entry, wish, error);
}

static void note_capabilities(const json_t *request, GfLease *lease)
{
    g_autoptr(GPtrArray) names = gf_strings_new();
    size_t at;
    const json_t *name;
    json_array_foreach (json_array_get(json_object_get(request, "Capabilities"), 0), at, name)
        if (gf_matches(DRIVER_CAPABILITIES, json_string_value(name)))
            gf_strings_add_once(names, json_string_value(name));
    if (names->len > 0)
        gf_replace(&lease->driver_capabilities, gf_strings_join(names, ","));
}

static gboolean take_request(const GfEntry *entry, const json_t *request, GfLease *lease,
                             GError **error)
{
    const json_t *ids = json_object_get(request, "DeviceIDs"), *id;
    size_t at;
    note_capabilities(request, lease);
    json_array_foreach (ids, at, id)
        if (!pick_named(entry, json_string_value(id), lease, error))
            return FALSE;
    return json_array_size(ids) > 0 ||
           pick_first(entry, json_integer_value(json_object_get(request, "Count")), lease, error);
}

static gboolean take_device(const GfApplicant *who, const json_t *device, GfLease *lease,
                            GError **error)
{
    const char *source = gf_json_text_at(device, "PathOnHost");
    const char *target = gf_json_text_at(device, "PathInContainer");
    g_autofree char *path = g_canonicalize_filename(source ? source : "", "/");
    if (target && *target && g_strcmp0(source, target) != 0)
        return gf_refuse(error, "--device %s:%s is refused; give a device its usual name", path,
                         target);
    if (gf_path_is_within(path, GF_INFINIBAND_FOLDER)) {
        lease->infiniband = TRUE;
        return who->settings->infiniband ||
               gf_refuse(error,
                         "--device %s is refused; ask the administrators to allow "
                         "InfiniBand in containers",
                         path);
    }

    g_autoptr(GPtrArray) files = gf_devices_of_cards(who->entry->cards);
    GF_FOREACH (const char, file, files)
        if (g_str_equal(file, path) ||
            (gf_path_is_within(file, path) && !gf_path_is_within("/dev", path)))
            return TRUE;
    return gf_refuse(error,
                     "--device %s is refused, as it is no GPU of job %" PRId64 "; leave it "
                     "out, and the container has the job's GPUs",
                     path, who->entry->job);
}

gboolean gf_create_take_devices(const GfApplicant *who, json_t *host, GfLease *lease,
                                GError **error)
{
    const json_t *requests = json_object_get(host, "DeviceRequests"), *item;
    size_t at;
    json_array_foreach (requests, at, item)
        if (!take_request(who->entry, item, lease, error))
            return FALSE;
    if (json_array_size(requests) == 0)
        pick_first(who->entry, who->entry->cards->len, lease, NULL);
    json_array_foreach (json_object_get(host, "Devices"), at, item)
        if (!take_device(who, item, lease, error))
            return FALSE;
    json_object_del(host, "DeviceRequests");
    json_object_del(host, "Devices");
    return TRUE;
}
