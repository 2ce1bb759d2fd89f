#include "docker/devices.h"

#include "host/gpu/nvml.h"

#define NVML_SECONDS 30

static const struct {
    GfVendor vendor;
    const char *path;
} control_files[] = {
    {GF_VENDOR_NVIDIA, "/dev/nvidiactl"},
    {GF_VENDOR_NVIDIA, GF_NVIDIA_UVM},
    {GF_VENDOR_NVIDIA, "/dev/nvidia-uvm-tools"},
    {GF_VENDOR_NVIDIA, "/dev/nvidia-modeset"},
    {GF_VENDOR_AMD, "/dev/kfd"},
};

GPtrArray *gf_devices_of_cards(const GPtrArray *cards)
{
    GPtrArray *files = gf_strings_new();
    GF_FOREACH (const GfCard, card, cards) {
        GF_FOREACH (const GfCardFile, card_file, card->gates)
            gf_strings_add_once(files, card_file->path);
        for (size_t i = 0; i < G_N_ELEMENTS(control_files); i++)
            if (control_files[i].vendor == card->gpu->vendor)
                gf_strings_add_once(files, control_files[i].path);
    }
    return files;
}

gboolean gf_card_lacks_uuid(const GfCard *card)
{
    return card->gpu->vendor == GF_VENDOR_NVIDIA && !card->gpu->uuid;
}

void gf_devices_learn_uuids(const GPtrArray *cards)
{
    g_autoptr(GfMachine) machine = gf_cards_to_machine(cards);
    gf_nvml_name(machine, NVML_SECONDS, NULL);
    GF_FOREACH (GfGpu, gpu, machine->gpus) {
        GfCard *card = cards->pdata[gpu_index];
        gf_replace(&card->gpu->uuid, g_steal_pointer(&gpu->uuid));
    }
}
