#include "host/gpu/gpus.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/file.h"

#include <string.h>
#include <sys/stat.h>

#define PCI_DEVICES "/sys/bus/pci/devices"
#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"
#define NVIDIA_CAPABILITIES "/proc/driver/nvidia/capabilities"

guint64 gf_device_number(const char *root, const char *path)
{
    struct stat status;
    g_autofree char *full = gf_root_path(root, "%s", path);
    return stat(full, &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

static void read_affinity(GfGpu *gpu, const char *root)
{
    g_autofree char *numa = gf_root_read(root, PCI_DEVICES "/%s/numa_node", gpu->pci);
    g_autofree char *list = gf_root_read(root, PCI_DEVICES "/%s/local_cpulist", gpu->pci);
    g_autoptr(GArray) cpus = gf_numbers_parse(list);
    if (!cpus || cpus->len == 0)
        return;
    gpu->local_cpus = cpus->len;
    if (gf_text_number(numa) == GF_UNKNOWN)
        return;
    g_autofree char *package =
        gf_root_read(root, "/sys/devices/system/cpu/cpu%" PRId64 "/topology/physical_package_id",
                     gf_numbers_at(cpus, 0));
    gpu->socket = gf_text_number(package);
}

static GfGpu *add_gpu(GfMachine *machine, const char *root, GfVendor vendor, const char *pci)
{
    GfGpu *gpu = gf_record_append(machine->gpus, &gf_gpu_type);
    gpu->vendor = vendor;
    gpu->pci = pci ? g_ascii_strdown(pci, -1) : NULL;
    if (pci)
        read_affinity(gpu, root);
    return gpu;
}

static char *read_capability_file(const char *root, const char *folder)
{
    g_autofree char *access = gf_root_read(root, "%s/access", folder);
    g_autofree char *minor = gf_file_field(access, "DeviceFileMinor");
    return minor ? g_strconcat("/dev/nvidia-caps/nvidia-cap", minor, NULL) : NULL;
}

static void add_compute_instances(GfMachine *machine, const char *root, const GfGpu *parent,
                                  const char *folder, gint64 gpu_instance)
{
    g_autoptr(GPtrArray) names = gf_root_list(root, "%s", folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *child = g_build_filename(folder, name, NULL);
        g_autofree char *device = read_capability_file(root, child);
        if (!device)
            continue;
        GfGpu *instance = add_gpu(machine, root, GF_VENDOR_NVIDIA, parent->pci);
        instance->device = g_steal_pointer(&device);
        instance->minor = gf_capability_minor(instance->device);
        instance->parent = g_strdup(parent->device);
        instance->instance_device = read_capability_file(root, folder);
        instance->gpu_instance = gpu_instance;
        instance->compute_instance = gf_text_number_between(name, "ci", "");
    }
}

static void add_mig_instances(GfMachine *machine, const char *root, const GfGpu *parent)
{
    g_autofree char *mig =
        g_strdup_printf(NVIDIA_CAPABILITIES "/gpu%" PRId64 "/mig", parent->minor);
    g_autoptr(GPtrArray) names = gf_root_list(root, "%s", mig);
    GF_FOREACH (const char, name, names) {
        g_autofree char *folder = g_build_filename(mig, name, NULL);
        add_compute_instances(machine, root, parent, folder,
                              gf_text_number_between(name, "gi", ""));
    }
}

static void discover_nvidia(GfMachine *machine, const char *root)
{
    g_autoptr(GPtrArray) addresses = gf_root_list(root, NVIDIA_GPUS);
    g_ptr_array_sort(addresses, gf_text_compare);
    gint64 rank = 0;
    GF_FOREACH (const char, address, addresses) {
        g_autofree char *information = gf_root_read(root, NVIDIA_GPUS "/%s/information", address);
        g_autofree char *minor = gf_file_field(information, "Device Minor");
        g_autofree char *excluded = gf_file_field(information, "GPU Excluded");
        g_autofree char *uuid = gf_file_field(information, "GPU UUID");
        if (g_strcmp0(excluded, "Yes") == 0)
            continue;

        GfGpu *gpu = add_gpu(machine, root, GF_VENDOR_NVIDIA, address);
        gpu->nvml_index = rank++;
        /* Drivers from before 2017 print no minor, and probe in PCI order. */
        gpu->minor = gf_text_number(minor) == GF_UNKNOWN ? gpu->nvml_index : gf_text_number(minor);
        gpu->device = g_strdup_printf("/dev/nvidia%" PRId64, gpu->minor);
        gpu->model = gf_file_field(information, "Model");
        /* A GPU that was never initialised shows question marks. */
        gpu->uuid = uuid && !strchr(uuid, '?') ? g_steal_pointer(&uuid) : NULL;
        add_mig_instances(machine, root, gpu);
    }
}

static GfVendor parse_vendor(const char *id)
{
    if (g_strcmp0(id, "0x10de") == 0)
        return GF_VENDOR_NVIDIA;
    if (g_strcmp0(id, "0x1002") == 0)
        return GF_VENDOR_AMD;
    return g_strcmp0(id, "0x8086") == 0 ? GF_VENDOR_INTEL : GF_VENDOR_OTHER;
}

static void discover_render_nodes(GfMachine *machine, const char *root)
{
    g_autoptr(GPtrArray) names = gf_root_list(root, "/sys/class/drm");
    GF_FOREACH (const char, name, names) {
        gint64 minor = gf_text_number_between(name, "renderD", "");
        g_autofree char *folder = gf_root_path(root, "/sys/class/drm/%s/device", name);
        g_autofree char *id = minor == GF_UNKNOWN ? NULL : gf_root_read(folder, "/vendor");
        GfVendor vendor = parse_vendor(id);
        if (vendor != GF_VENDOR_AMD && vendor != GF_VENDOR_INTEL)
            continue;

        g_autofree char *pci = gf_root_link_name(root, "/sys/class/drm/%s/device", name);
        GfGpu *gpu = add_gpu(machine, root, vendor, pci);
        gpu->minor = minor;
        gpu->device = g_strconcat("/dev/dri/", name, NULL);
        g_autofree char *serial = gf_root_read(folder, "/unique_id");
        gpu->uuid = serial && *serial ? g_strconcat("GPU-", serial, NULL) : NULL;
    }
}

/* Reading a sleeping device's configuration space would wake it. */
static gboolean is_unresponsive(const char *folder)
{
    g_autofree char *power = gf_root_read(folder, "/power/runtime_status");
    if (g_strcmp0(power, "suspended") == 0)
        return FALSE;
    /* The vendor id of a healthy SR-IOV function is all ones too, so go on to the class code. */
    static const char all_ones[] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    g_autofree char *path = gf_root_path(folder, "/config");
    g_autofree char *start = gf_file_read_start(path, strlen(all_ones), NULL, NULL);
    return g_strcmp0(start, all_ones) == 0;
}

static gboolean is_gpu_class(GfVendor vendor, const char *class)
{
    /* Display controllers, and the "processing accelerators" that AMD's Instinct cards are. */
    return class && (g_str_has_prefix(class, "0x03") ||
                     (vendor == GF_VENDOR_AMD && g_str_has_prefix(class, "0x12")));
}

static void discover_pci_devices(GfMachine *machine, const char *root)
{
    g_autoptr(GPtrArray) addresses = gf_root_list(root, PCI_DEVICES);
    GF_FOREACH (const char, address, addresses) {
        g_autofree char *folder = gf_root_path(root, PCI_DEVICES "/%s", address);
        g_autofree char *id = gf_root_read(folder, "/vendor");
        GfVendor vendor = parse_vendor(id);
        g_autofree char *class = vendor == GF_VENDOR_OTHER ? NULL : gf_root_read(folder, "/class");
        if (!is_gpu_class(vendor, class))
            continue;
        GfPciDevice *device = gf_record_append(machine->pci_devices, &gf_pci_device_type);
        device->address = g_strdup(address);
        device->vendor = vendor;
        device->driver = gf_root_link_name(folder, "/driver");
        device->unresponsive = is_unresponsive(folder);
    }
}

void gf_gpus_discover(GfMachine *machine, const char *root)
{
    discover_nvidia(machine, root);
    discover_render_nodes(machine, root);
    gf_gpus_follow_kfd(machine, root);
    discover_pci_devices(machine, root);
}

static const GfGpu *find_gpu(const GfMachine *machine, const char *root, const char *path)
{
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (g_str_equal(gpu->device, path) || g_strcmp0(gpu->instance_device, path) == 0)
            return gpu;
    guint64 number = gf_device_number(root, path);
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (number && gf_device_number(root, gpu->device) == number)
            return gpu;
    return NULL;
}

/* A driver that lists its GPUs would have listed this one: the file has outlived its card. */
static gboolean is_stale(const char *root, const char *path)
{
    return (g_str_has_prefix(path, "/dev/nvidia") && gf_root_exists(root, NVIDIA_GPUS)) ||
           g_str_has_prefix(path, "/dev/dri/card");
}

void gf_gpus_add_file(GfMachine *machine, const char *root, const char *path)
{
    if (gf_machine_file(machine, path))
        return;
    const GfGpu *gpu = find_gpu(machine, root, path);
    GfDeviceFile *file = gf_record_append(machine->device_files, &gf_device_file_type);
    file->path = g_strdup(path);
    file->exists = gf_root_exists(root, path);
    if (!gpu && file->exists && !is_stale(root, path)) {
        GfGpu *other = add_gpu(machine, root, GF_VENDOR_OTHER, NULL);
        other->device = g_strdup(path);
        gpu = other;
    }
    file->device = gpu ? g_strdup(gpu->device) : NULL;
}
