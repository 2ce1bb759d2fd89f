#include "docker/devices.h"

static const struct {
    GfVendor vendor;
    const char *path;
} control_files[] = {
    {GF_VENDOR_NVIDIA, "/dev/nvidiactl"},
    {GF_VENDOR_NVIDIA, "/dev/nvidia-uvm"},
    {GF_VENDOR_NVIDIA, "/dev/nvidia-uvm-tools"},
    {GF_VENDOR_NVIDIA, "/dev/nvidia-modeset"},
    {GF_VENDOR_AMD, "/dev/kfd"},
};

GPtrArray *gf_devices_of_cards(const GPtrArray *cards)
{
    GPtrArray *files = gf_strings_new();
    GF_FOREACH (const GfCard, card, cards) {
        GF_FOREACH (const GfGate, gate, card->gates)
            if (!gate->is_drm)
                gf_strings_add_once(files, gate->path);
        for (size_t i = 0; i < G_N_ELEMENTS(control_files); i++)
            if (control_files[i].vendor == card->gpu->vendor)
                gf_strings_add_once(files, control_files[i].path);
    }
    return files;
}
