#include "model/node/machine.h"

#include "base/text.h"

const char *const gf_vendor_names[] = {"other", "nvidia", "amd", "intel", NULL};
const char *const gf_place_names[] = {"other", "job", "container", "login", "service", NULL};
const char *const gf_scan_names[] = {"proc", "bpf", NULL};
static const char *const activity_names[] = {"unknown", "holds", "computes", NULL};

// clang-format off
GF_DEFINE_RECORD(GfGpu, gf_gpu, NULL,
    GF_FIELD_AMONG(GfGpu, vendor, gf_vendor_names),
    GF_FIELD(GfGpu, device, NAME, PRIVATE_PATH),
    GF_FIELD(GfGpu, pci, TEXT, PUBLIC),
    GF_FIELD(GfGpu, uuid, TEXT, PRIVATE_GPU),
    GF_FIELD(GfGpu, model, TEXT, PUBLIC),
    GF_FIELD(GfGpu, minor, INT, PUBLIC),
    GF_FIELD(GfGpu, nvml_index, INT, PUBLIC),
    GF_FIELD(GfGpu, socket, INT, PUBLIC),
    GF_FIELD(GfGpu, local_cpus, INT, PUBLIC),
    GF_FIELD(GfGpu, parent, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGpu, instance_device, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGpu, gpu_instance, INT, PUBLIC),
    GF_FIELD(GfGpu, compute_instance, INT, PUBLIC),
    GF_FIELD(GfGpu, mig_index, INT, PUBLIC));

GF_DEFINE_RECORD(GfDeviceFile, gf_device_file, NULL,
    GF_FIELD(GfDeviceFile, path, NAME, PRIVATE_PATH),
    GF_FIELD(GfDeviceFile, exists, BOOL, PUBLIC),
    GF_FIELD(GfDeviceFile, device, TEXT, PRIVATE_PATH));

GF_DEFINE_RECORD(GfPciDevice, gf_pci_device, NULL,
    GF_FIELD(GfPciDevice, address, NAME, PUBLIC),
    GF_FIELD_AMONG(GfPciDevice, vendor, gf_vendor_names),
    GF_FIELD(GfPciDevice, driver, TEXT, PUBLIC),
    GF_FIELD(GfPciDevice, unresponsive, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfHold, gf_hold, NULL,
    GF_FIELD(GfHold, device, NAME, PRIVATE_PATH),
    GF_FIELD_AMONG(GfHold, activity, activity_names),
    GF_FIELD(GfHold, memory, INT, PUBLIC));

GF_DEFINE_RECORD(GfProcess, gf_process, NULL,
    GF_FIELD(GfProcess, pid, INT, PUBLIC),
    GF_FIELD(GfProcess, uid, INT, PRIVATE_USER),
    GF_FIELD(GfProcess, user, NAME, PRIVATE_USER),
    GF_FIELD(GfProcess, command, NAME, PRIVATE_PROGRAM),
    GF_FIELD(GfProcess, executable, TEXT, PRIVATE_PROGRAM),
    GF_FIELD(GfProcess, installed, BOOL, PUBLIC),
    GF_FIELD(GfProcess, blocked, BOOL, PUBLIC),
    GF_FIELD_AMONG(GfProcess, place, gf_place_names),
    GF_FIELD(GfProcess, job, INT, PUBLIC),
    GF_FIELD(GfProcess, step, TEXT, PUBLIC),
    GF_FIELD(GfProcess, container, TEXT, PRIVATE_CONTAINER),
    GF_FIELD(GfProcess, container_name, TEXT, PRIVATE_CONTAINER),
    GF_FIELD(GfProcess, unit, TEXT, PRIVATE_PROGRAM),
    GF_FIELD(GfProcess, cgroups, NAMES, PRIVATE_PATH),
    GF_FIELD_OF(GfProcess, holds, RECORDS, gf_hold_type));

GF_DEFINE_RECORD(GfPam, gf_pam, NULL,
    GF_FIELD(GfPam, adopt, BOOL, PUBLIC),
    GF_FIELD(GfPam, systemd, BOOL, PUBLIC),
    GF_FIELD(GfPam, restricted, BOOL, PUBLIC),
    GF_FIELD(GfPam, systemd_file, TEXT, PRIVATE_PATH));

GF_DEFINE_RECORD(GfRootless, gf_rootless, NULL,
    GF_FIELD(GfRootless, podman, TEXT, PRIVATE_PATH),
    GF_FIELD(GfRootless, apptainer_files, NAMES, PRIVATE_PATH),
    GF_FIELD(GfRootless, lingering, NAMES, PRIVATE_USER),
    GF_FIELD(GfRootless, user_systemd_masked, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfHost, gf_host, NULL,
    GF_FIELD(GfHost, has_systemd, BOOL, PUBLIC),
    GF_FIELD(GfHost, slurmd_unit, TEXT, PRIVATE_PATH),
    GF_FIELD(GfHost, slurmd_delegated, BOOL, PUBLIC),
    GF_FIELD_OF(GfHost, ssh, RECORD, gf_pam_type),
    GF_FIELD_OF(GfHost, rootless, RECORD, gf_rootless_type),
    GF_FIELD(GfHost, docker_users, NAMES, PRIVATE_USER),
    GF_FIELD(GfHost, lacks_groups, BOOL, PUBLIC),
    GF_FIELD_OF(GfHost, container_daemons, RECORDS, gf_process_type),
    GF_FIELD(GfHost, plugin_dir, TEXT, PRIVATE_PATH),
    GF_FIELD(GfHost, gpu_plugins, NAMES, PUBLIC),
    GF_FIELD(GfHost, slurmd_gpu_plugin, TEXT, PUBLIC),
    GF_FIELD(GfHost, slurmd_release, TEXT, PUBLIC),
    GF_FIELD(GfHost, cgroup_version, INT, PUBLIC),
    GF_FIELD(GfHost, own_job, INT, PUBLIC));

GF_DEFINE_RECORD(GfMachine, gf_machine, NULL,
    GF_FIELD(GfMachine, node, NAME, PRIVATE_NODES),
    GF_FIELD_OF(GfMachine, gpus, RECORDS, gf_gpu_type),
    GF_FIELD_OF(GfMachine, device_files, RECORDS, gf_device_file_type),
    GF_FIELD_OF(GfMachine, pci_devices, RECORDS, gf_pci_device_type),
    GF_FIELD_OF(GfMachine, holders, RECORDS, gf_process_type),
    GF_FIELD_AMONG(GfMachine, scan, gf_scan_names),
    GF_FIELD(GfMachine, sees_all, BOOL, PUBLIC),
    GF_FIELD(GfMachine, hides_gpus, BOOL, PUBLIC),
    GF_FIELD_OF(GfMachine, host, RECORD, gf_host_type),
    GF_FIELD_OF(GfMachine, fence, RECORD, gf_fence_status_type),
    GF_FIELD_OF(GfMachine, use, RECORD, gf_use_report_type),
    GF_FIELD(GfMachine, driver, TEXT, PUBLIC),
    GF_FIELD(GfMachine, denied, INT, PUBLIC),
    GF_FIELD(GfMachine, would_deny, INT, PUBLIC));
// clang-format on

GfGpu *gf_machine_gpu(const GfMachine *machine, const char *device)
{
    GF_FOREACH (GfGpu, gpu, machine->gpus)
        if (g_strcmp0(gpu->device, device) == 0)
            return gpu;
    return NULL;
}

const GfDeviceFile *gf_machine_file(const GfMachine *machine, const char *path)
{
    GF_FOREACH (const GfDeviceFile, file, machine->device_files)
        if (g_str_equal(file->path, path))
            return file;
    return NULL;
}

gboolean gf_machine_is_split(const GfMachine *machine, const GfGpu *gpu)
{
    GF_FOREACH (const GfGpu, other, machine->gpus)
        if (g_strcmp0(other->parent, gpu->device) == 0)
            return TRUE;
    return FALSE;
}

gboolean gf_machine_is_held(const GfMachine *machine, const GfGpu *gpu)
{
    GF_FOREACH (const GfProcess, process, machine->holders)
        if (gf_process_hold(process, gpu->device))
            return TRUE;
    return FALSE;
}

char *gf_gpu_describe(const GfGpu *gpu)
{
    g_autoptr(GPtrArray) names = gf_strings_new();
    if (gpu->parent)
        g_ptr_array_add(names,
                        g_strdup_printf("MIG instance %" PRId64 "/%" PRId64 " of %s",
                                        gpu->gpu_instance, gpu->compute_instance, gpu->parent));
    if (gpu->pci)
        gf_strings_add_once(names, gpu->pci);
    if (gpu->uuid)
        gf_strings_add_once(names, gpu->uuid);
    g_autofree char *joined = gf_strings_join(names, ", ");
    return *joined ? g_strdup_printf("%s (%s)", gpu->device, joined) : g_strdup(gpu->device);
}

GfHold *gf_process_hold(const GfProcess *process, const char *device)
{
    GF_FOREACH (GfHold, hold, process->holds)
        if (g_str_equal(hold->device, device))
            return hold;
    return NULL;
}

char *gf_process_whereabouts(const GfProcess *process)
{
    GString *where = g_string_new(NULL);
    if (process->container) {
        g_string_append_printf(where, "container %.12s", process->container);
        if (process->container_name)
            g_string_append_printf(where, " \"%s\"", process->container_name);
        if (process->place == GF_PLACE_JOB)
            g_string_append(where, " in ");
    }
    if (process->place == GF_PLACE_JOB && process->job == GF_UNKNOWN) {
        g_string_append(where, "an ended job");
    } else if (process->place == GF_PLACE_JOB) {
        g_string_append_printf(where, "job %" PRId64, process->job);
        if (process->step)
            g_string_append_printf(where, ".%s", process->step);
    } else if (process->place == GF_PLACE_LOGIN) {
        g_string_append(where, "a login");
    } else if (!process->container) {
        g_string_append(where, process->unit ? process->unit : "no job");
    }
    return g_string_free(where, FALSE);
}

char *gf_process_describe(const GfProcess *process)
{
    g_autofree char *where = gf_process_whereabouts(process);
    return g_strdup_printf("pid %" PRId64 " (%s, %s) in %s", process->pid, process->user,
                           process->command, where);
}

gint64 gf_capability_minor(const char *file)
{
    return gf_text_number_between(file, "/dev/nvidia-caps/nvidia-cap", "");
}
