/*
 * An AMD card such as the MI300 can be cut into partitions, each of which is a GPU to ROCm and to
 * Slurm. The first has the card's render node. The others' hang off platform devices, which exist
 * whether or not the card is cut, and name neither vendor nor card. KFD lists those that are in
 * use.
 */
#include "host/gpu/gpus.h"

#include "base/text.h"
#include "host/file.h"

#include <string.h>

/* In lines of "key value". */
static gint64 read_property(const GPtrArray *lines, const char *key)
{
    GF_FOREACH (const char, line, lines)
        if (g_str_has_prefix(line, key) && line[strlen(key)] == ' ')
            return gf_text_number(line + strlen(key) + 1);
    return GF_UNKNOWN;
}

/* The bits for the PCI function, or else the top four, may hold the partition's number. */
static const GfGpu *find_card(const GfMachine *machine, const GPtrArray *properties)
{
    guint location = (guint)read_property(properties, "location_id");
    g_autofree char *slot =
        g_strdup_printf("%04x:%02x:%02x.", (guint)MAX(read_property(properties, "domain"), 0),
                        location >> 8 & 0xff, location >> 3 & 0x1f);
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (gpu->vendor == GF_VENDOR_AMD && gpu->pci && g_str_has_prefix(gpu->pci, slot))
            return gpu;
    return NULL;
}

static void add_partition(GfMachine *machine, const GfGpu *card, gint64 minor, const char *device)
{
    GfGpu *partition = gf_record_append(machine->gpus, &gf_gpu_type);
    partition->vendor = GF_VENDOR_AMD;
    partition->pci = g_strdup(card->pci);
    partition->socket = card->socket;
    partition->minor = minor;
    partition->device = g_strdup(device);
}

void gf_gpus_follow_kfd(GfMachine *machine, const char *root)
{
    g_autoptr(GPtrArray) nodes = gf_root_list(root, GF_KFD_NODES);
    GF_FOREACH (const char, node, nodes) {
        g_autofree char *text = gf_root_read(root, GF_KFD_NODES "/%s/properties", node);
        g_autoptr(GPtrArray) properties = gf_text_words(text, "\n");
        /* A processor has minor 0. */
        gint64 minor = read_property(properties, "drm_render_minor");
        const GfGpu *card = minor > 0 ? find_card(machine, properties) : NULL;
        if (!card)
            continue;

        g_autofree char *device = g_strdup_printf("/dev/dri/renderD%" PRId64, minor);
        guint at;
        if (g_ptr_array_find(machine->gpus, gf_machine_gpu(machine, device), &at))
            g_ptr_array_add(machine->gpus, g_ptr_array_steal_index(machine->gpus, at));
        else
            add_partition(machine, card, minor, device);
    }
}

gboolean gf_gpus_are_hidden(const GfMachine *machine, const char *root)
{
    guint in_kfd = 0, known = 0;
    g_autoptr(GPtrArray) nodes = gf_root_list(root, GF_KFD_NODES);
    gboolean has_unreadable = FALSE;
    GF_FOREACH (const char, node, nodes) {
        g_autofree char *text = gf_root_read(root, GF_KFD_NODES "/%s/properties", node);
        g_autoptr(GPtrArray) properties = gf_text_words(text, "\n");
        has_unreadable |= !text;
        in_kfd += !text || read_property(properties, "drm_render_minor") > 0;
    }
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        known += gpu->vendor == GF_VENDOR_AMD || gpu->vendor == GF_VENDOR_OTHER;
    return has_unreadable && in_kfd > known;
}
