#include "docker/runtime/gpus.h"

#include "base/text.h"
#include "docker/devices.h"
#include "host/command.h"
#include "host/gpu/gpus.h"

#include <string.h>

void gf_container_gpus_init(GfContainerGpus *given, const GfLease *lease, const GfEntry *entry)
{
    *given = (GfContainerGpus){lease, g_ptr_array_new()};
    GF_FOREACH (GfCard, card, entry->cards)
        if (gf_strings_contain(lease->gpus, card->gpu->device))
            g_ptr_array_add(given->cards, card);
}

void gf_container_gpus_clear(GfContainerGpus *given)
{
    g_clear_pointer(&given->cards, g_ptr_array_unref);
}

/* On the node, CUDA's first call has this set-uid program do it. In a container it cannot. */
static void load_unified_memory(const GfContainerGpus *given)
{
    gboolean has_nvidia = FALSE;
    GF_FOREACH (const GfCard, card, given->cards)
        has_nvidia |= card->gpu->vendor == GF_VENDOR_NVIDIA;
    if (has_nvidia && !gf_device_number("", GF_NVIDIA_UVM))
        g_free(
            gf_command_output((const char *[]){"nvidia-modprobe", "-u", "-c=0", NULL}, NULL, NULL));
}

gboolean gf_container_gpus_prepare(const GfContainerGpus *given, gboolean has_toolkit,
                                   GError **error)
{
    load_unified_memory(given);
    if (has_toolkit)
        gf_devices_learn_uuids(given->cards);
    GF_FOREACH (const char, device, given->lease->gpus) {
        const GfCard *card = gf_cards_find(given->cards, device);
        if (!card || !gf_device_number("", device))
            return gf_fail(error, "the job's GPU %s has gone; tell the administrators", device);
        if (has_toolkit && gf_card_lacks_uuid(card))
            return gf_fail(error,
                           "the driver does not tell the UUID of %s, which NVIDIA's toolkit needs; "
                           "tell the administrators",
                           device);
    }
    return TRUE;
}

/* UUIDs are the only names that the toolkit takes in each of its modes. "void" keeps it out. */
static char *name_for_toolkit(const GfContainerGpus *given)
{
    g_autoptr(GPtrArray) names = gf_strings_new();
    GF_FOREACH (const GfCard, card, given->cards)
        if (card->gpu->vendor == GF_VENDOR_NVIDIA && card->gpu->uuid)
            gf_strings_add_once(names, card->gpu->uuid);
    return names->len > 0 ? gf_strings_join(names, ",") : g_strdup("void");
}

/* Each of these has NVIDIA's toolkit add devices. */
static gboolean asks_toolkit(const char *variable)
{
    g_autofree char *name = g_strndup(variable, strcspn(variable, "="));
    return g_str_has_prefix(name, "DOCKER_RESOURCE_") ||
           gf_text_list_has("NVIDIA_VISIBLE_DEVICES,NVIDIA_IMEX_CHANNELS,NVIDIA_MIG_CONFIG_DEVICES,"
                            "NVIDIA_MIG_MONITOR_DEVICES,NVIDIA_NVSWITCH,NVIDIA_MOFED,NVIDIA_GDS,"
                            "NVIDIA_GDRCOPY",
                            name);
}

json_t *gf_container_gpus_environment(const GfContainerGpus *given, const json_t *asked)
{
    const char *capabilities = given->lease->driver_capabilities;
    json_t *environment = json_array(), *variable;
    size_t at;
    json_array_foreach (asked, at, variable) {
        const char *text = json_string_value(variable);
        if (text && !asks_toolkit(text) &&
            !(capabilities && g_str_has_prefix(text, "NVIDIA_DRIVER_CAPABILITIES=")))
            json_array_append(environment, variable);
    }
    g_autofree char *gpus = name_for_toolkit(given);
    json_array_append_new(environment, json_sprintf("NVIDIA_VISIBLE_DEVICES=%s", gpus));
    if (capabilities)
        json_array_append_new(environment,
                              json_sprintf("NVIDIA_DRIVER_CAPABILITIES=%s", capabilities));
    return environment;
}
