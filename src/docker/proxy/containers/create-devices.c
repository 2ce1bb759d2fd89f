/*
 * NVIDIA_VISIBLE_DEVICES, --gpus and --device choose among the job's GPUs. The engine sees neither
 * option: it counts the node's.
 */
#include "docker/proxy/containers/create.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/devices.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define DRIVER_CAPABILITIES "compute|compat32|graphics|utility|video|display|ngx"
#define VARIABLE "NVIDIA_VISIBLE_DEVICES="
#define ASK_SLURM "ask Slurm for one with --gres=gpu:1"

typedef struct {
    const GfEntry *entry;
    const char *variable; /* the value that the user gave it, or NULL */
    GPtrArray *visible;   /* the devices of the GPUs that this leaves */
    GPtrArray *chosen;
} Choice;

static const GfCard *find_by_number(const GfEntry *entry, gint64 number)
{
    /* Where nothing hides the other GPUs from a job, it knows its own by the node's numbers. */
    if (entry->standing == GF_STANDING_UNFENCED && !entry->confined)
        GF_FOREACH (const GfCard, card, entry->cards)
            if (card->idx == number)
                return card;
    return number < entry->cards->len ? entry->cards->pdata[number] : NULL;
}

static const char *without_vendor(const char *id)
{
    return gf_matches("(nvidia|amd)\\.com/gpu=.*", id) ? strchr(id, '=') + 1 : id;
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

static gboolean refuse_gpus(const GfEntry *entry, const char *option, const char *request,
                            GError **error)
{
    g_autofree char *shown = gf_text_clip(request);
    guint count = entry->cards->len;
    if (count == 0)
        return gf_refuse(error,
                         "%s%s is refused, as job %" PRId64 " has no GPU on this node; " ASK_SLURM,
                         option, shown, entry->job);
    return gf_refuse(error,
                     "%s%s is refused, as job %" PRId64 " has %u GPU%s on this node, "
                     "numbered from 0; use --gpus all, or ask Slurm for more",
                     option, shown, entry->job, count, gf_plural(count));
}

static gboolean refuse_hidden(const Choice *choice, const char *option, const char *request,
                              GError **error)
{
    g_autofree char *shown = gf_text_clip(choice->variable);
    return gf_refuse(error,
                     "%s%s is refused, as " VARIABLE "%s hides a GPU that it asks for; "
                     "leave one of the two out",
                     option, request, shown);
}

/* An image's own value is not the user's request: nearly all have "all". */
static const char *find_variable(const json_t *request)
{
    const char *value = NULL;
    size_t at;
    const json_t *item;
    json_array_foreach (json_object_get(request, "Env"), at, item)
        if (g_str_has_prefix(json_string_value(item), VARIABLE))
            value = json_string_value(item) + strlen(VARIABLE);
    return value;
}

static gboolean narrow(const Choice *choice, json_t *warnings, GError **error)
{
    const GfEntry *entry = choice->entry;
    g_autoptr(GPtrArray) names = gf_text_words(choice->variable ? choice->variable : "all", ", ");
    const char *stranger = NULL;
    GF_FOREACH (const char, id, names) {
        const char *name = without_vendor(id);
        const GfCard *named = find_card(entry, name);
        GF_FOREACH (const GfCard, card, entry->cards)
            if (card == named || g_str_equal(name, "all"))
                gf_strings_add_once(choice->visible, card->gpu->device);
        if (!named && !gf_text_list_has("all,none,void", name))
            stranger = id;
    }
    if (stranger && choice->visible->len == 0)
        return refuse_gpus(entry, VARIABLE, choice->variable, error);
    g_autofree char *shown = stranger ? gf_text_clip(stranger) : NULL;
    if (stranger)
        gf_create_warn(warnings, VARIABLE "%s is left out, as it is no GPU of job %" PRId64, shown,
                       entry->job);
    else if (entry->cards->len == 0 && gf_text_list_has(choice->variable, "all"))
        gf_create_warn(warnings,
                       "the container has no GPU, as job %" PRId64
                       " has none on this node; " ASK_SLURM,
                       entry->job);
    return TRUE;
}

/* Clients send -1 for all, and 0 where the user gave no count. */
static gboolean pick_first(const Choice *choice, gint64 count, GError **error)
{
    g_autofree char *request = count < 1 ? g_strdup("all") : g_strdup_printf("%" PRId64, count);
    if (MAX(count, 1) > choice->entry->cards->len)
        return refuse_gpus(choice->entry, "--gpus ", request, error);
    if (MAX(count, 1) > choice->visible->len)
        return refuse_hidden(choice, "--gpus ", request, error);
    GF_FOREACH (const char, device, choice->visible)
        if (count < 1 || device_index < count)
            gf_strings_add_once(choice->chosen, device);
    return TRUE;
}

static gboolean pick_named(const Choice *choice, const char *id, GError **error)
{
    if (g_str_equal(without_vendor(id), "all"))
        return pick_first(choice, -1, error);
    const GfCard *card = find_card(choice->entry, without_vendor(id));
    if (!card)
        return refuse_gpus(choice->entry, "--gpus device=", id, error);
    gf_strings_add_once(choice->chosen, card->gpu->device);
    return gf_strings_contain(choice->visible, card->gpu->device) ||
           refuse_hidden(choice, "--gpus device=", id, error);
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

static gboolean take_request(const Choice *choice, const json_t *request, GError **error)
{
    const json_t *ids = json_object_get(request, "DeviceIDs"), *id;
    size_t at;
    json_array_foreach (ids, at, id)
        if (!pick_named(choice, json_string_value(id), error))
            return FALSE;
    return json_array_size(ids) > 0 ||
           pick_first(choice, json_integer_value(json_object_get(request, "Count")), error);
}

static gboolean take_device(const GfRequester *who, const json_t *device, GfLease *lease,
                            json_t *warnings, GError **error)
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
    /* The guides of ROCm, and those that cover several vendors, have these. */
    if (gf_matches("/dev/(kfd|dri)", path) && who->entry->cards->len > 0) {
        gf_create_warn(warnings,
                       "--device %s is left out, as the GPUs of job %" PRId64 " do not use it",
                       path, who->entry->job);
        return TRUE;
    }
    return gf_refuse(error, "--device %s is refused, as it is no GPU of job %" PRId64 "; %s", path,
                     who->entry->job,
                     who->entry->cards->len > 0
                         ? "leave it out, and the container has the job's GPUs"
                         : ASK_SLURM);
}

gboolean gf_create_take_devices(const GfRequester *who, json_t *request, GfLease *lease,
                                json_t *warnings, GError **error)
{
    g_autoptr(GPtrArray) visible = gf_strings_new();
    const Choice choice = {who->entry, find_variable(request), visible, lease->gpus};
    if (!narrow(&choice, warnings, error))
        return FALSE;
    json_t *host = gf_json_part(request, "HostConfig");
    const json_t *requests = json_object_get(host, "DeviceRequests"), *item;
    size_t at;
    json_array_foreach (requests, at, item) {
        note_capabilities(item, lease);
        if (!take_request(&choice, item, error))
            return FALSE;
    }
    if (json_array_size(requests) == 0 && visible->len > 0)
        pick_first(&choice, -1, NULL);
    json_array_foreach (json_object_get(host, "Devices"), at, item)
        if (!take_device(who, item, lease, warnings, error))
            return FALSE;
    json_object_del(host, "DeviceRequests");
    json_object_del(host, "Devices");
    return TRUE;
}

gboolean gf_create_needs_uuids(const GfRequester *who, const json_t *request)
{
    g_autoptr(json_t) requests = json_pack(
        "[O?, s?]", gf_json_at(request, "HostConfig/DeviceRequests"), find_variable(request));
    g_autofree char *text = json_dumps(requests, 0);
    GF_FOREACH (const GfCard, card, who->entry->cards)
        if (gf_card_lacks_uuid(card))
            return gf_matches("(?i).*(GPU|MIG)-.*", text);
    return FALSE;
}
