/* How slurmd and the driver see the node's cards. */
#include "rules/check.h"

#include "model/effective.h"

void gf_rule_autodetect_unavailable(GfCheck *check)
{
    const GfNodeView *view = check->view;
    const GfHost *host = check->snapshot->machine->host;
    const char *method = gf_effective_autodetect(check->config, view->records);
    if (!method || view->map->declared == 0)
        return;
    if (!host->plugin_dir)
        gf_check_skip(check, "Slurm's plugin folder was not found");
    if (!gf_autodetect_is_missing(check->snapshot->machine, method))
        return;

    gboolean is_listed = view->map->listed >= view->map->declared;
    GfFinding *finding = gf_check_report_on(
        check, is_listed ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR, view->name,
        "AutoDetect=%s does nothing on " GF_NODES ", whose Slurm was built without it", method);
    const GfPair *setting = gf_effective_autodetect_pair(check->config, view->records);
    gf_finding_quote(finding, setting->span, "%s", "");
    gf_finding_fact(finding, "plugins", "%s has no gpu_%s.so", host->plugin_dir, method);
    gf_finding_step(finding,
                    "install that plugin, or list the GPUs with File= and set AutoDetect=off");
}

void gf_rule_fake_gpus(GfCheck *check)
{
    if (!check->snapshot->has_fake_gpus)
        return;
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                        "slurmd reads its GPUs from a test file, not the hardware");
    gf_finding_fact(finding, "found", "fake_gpus.conf beside slurm.conf");
    gf_finding_step(finding, "remove it, and restart slurmd");
}

static const GfPciDevice *find_on_bus(const GfMachine *machine, const char *address)
{
    GF_FOREACH (const GfPciDevice, device, machine->pci_devices)
        if (g_strcmp0(device->address, address) == 0)
            return device;
    return NULL;
}

static gboolean driver_lists(const GfMachine *machine, const char *address)
{
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (g_strcmp0(gpu->pci, address) == 0)
            return TRUE;
    return FALSE;
}

static void report_off_bus(GfCheck *check, GfSeverity severity, const char *driver, const char *bus)
{
    GfFinding *finding =
        gf_check_report_on(check, severity, check->view->name,
                           "the driver and the PCI bus disagree about a GPU on " GF_NODES);
    gf_finding_fact(finding, "driver", "%s", driver);
    gf_finding_fact(finding, "PCI bus", "%s", bus);
    gf_finding_step(
        finding, "drain the node, look for Xid 79 or a failed probe in dmesg, and power-cycle it");
}

/* The console's chip, or a processor's own graphics, says nothing of whether sysfs shows GPUs. */
static gboolean bus_shows_gpus(const GfMachine *machine)
{
    GF_FOREACH (const GfPciDevice, device, machine->pci_devices)
        if (device->vendor == GF_VENDOR_NVIDIA || driver_lists(machine, device->address))
            return TRUE;
    return FALSE;
}

void gf_rule_gpu_off_bus(GfCheck *check)
{
    const GfMachine *machine = check->snapshot->machine;
    if (!bus_shows_gpus(machine)) {
        gf_check_skip(check, "sysfs shows no GPU at all on the PCI bus");
        return;
    }
    GF_FOREACH (const GfGpuUse, use, check->view->gpus) {
        const GfPciDevice *device = find_on_bus(machine, use->gpu->pci);
        /* Render nodes come from sysfs, and some hang off a platform device, not a PCI one. */
        gboolean is_gone = !device && use->gpu->vendor == GF_VENDOR_NVIDIA;
        if (use->set_aside || use->gpu->parent || !(is_gone || (device && device->unresponsive)))
            continue;
        g_autofree char *name = gf_gpu_describe(use->gpu);
        g_autofree char *listed = g_strconcat("lists ", name, NULL);
        report_off_bus(check, GF_SEVERITY_ERROR, listed,
                       is_gone ? "it has fallen off the bus" : "it does not answer");
    }
    GF_FOREACH (const GfPciDevice, device, machine->pci_devices) {
        /* A card with a driver that does not list it was passed to a guest, or excluded. */
        if (device->vendor != GF_VENDOR_NVIDIA || (device->driver && !device->unresponsive) ||
            driver_lists(machine, device->address) ||
            gf_settings_sets_aside(check->snapshot->settings, machine->node, device->address))
            continue;
        g_autofree char *present = g_strconcat("has an NVIDIA GPU at ", device->address, NULL);
        report_off_bus(check, device->unresponsive ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING,
                       "does not list it", present);
    }
}

void gf_rule_gpu_numbers_differ(GfCheck *check)
{
    const GfNodeView *view = check->view;
    if (view->map_doubt || view->map->guess) {
        gf_check_skip(check, view->map_doubt ? view->map_doubt : view->map->guess);
        return;
    }
    g_autoptr(GPtrArray) odd = g_ptr_array_new();
    gboolean misleads = FALSE;
    GF_FOREACH (GfGpuUse, use, view->gpus) {
        const GfGpu *gpu = use->gpu;
        if (use->idx == GF_UNKNOWN || gpu->nvml_index == GF_UNKNOWN ||
            (use->idx == gpu->minor && use->idx == gpu->nvml_index))
            continue;
        misleads |= use->idx != gpu->nvml_index;
        g_ptr_array_add(odd, use);
    }
    if (odd->len == 0)
        return;

    /* Unconfined, a job gets its IDX as CUDA_VISIBLE_DEVICES, and CUDA counts in NVML's order. */
    misleads &= gf_effective_constrains(check->config, "ConstrainDevices") == GF_NO &&
                !gf_check_is_fenced(check, view->name);
    GfFinding *finding = gf_check_report_on(
        check, misleads ? GF_SEVERITY_WARNING : GF_SEVERITY_NOTE, view->name,
        "Slurm, /dev and nvidia-smi number the GPUs of " GF_NODES " differently%s",
        misleads ? ", so a job's CUDA_VISIBLE_DEVICES names another card" : "");
    GF_FOREACH (const GfGpuUse, use, odd)
        gf_finding_fact(finding, "one GPU", "IDX %" PRId64 " = %s = nvidia-smi %" PRId64 " = %s",
                        use->idx, use->gpu->device, use->gpu->nvml_index,
                        use->gpu->pci ? use->gpu->pci : "?");
    gf_finding_step(finding,
                    "name GPUs by UUID or PCI address; `gpufence who` joins all their names");
}
