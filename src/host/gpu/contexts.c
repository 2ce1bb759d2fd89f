#include "host/gpu/contexts.h"

#include "host/file.h"
#include "host/gpu/holders.h"

#include <sys/stat.h>

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

/*
 * KFD and older NVIDIA drivers give the host's pids to every caller; newer ones give the caller's
 * own. In a PID namespace, believe a list only if each pid in it is one that has the GPU open.
 */
static gboolean has_our_pids(const char *root, const GfGpu *gpu, const GArray *contexts)
{
    struct stat status;
    if (!gf_root_is_live(root) ||
        (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE))
        return TRUE;
    const GfGpu card = {.device = gpu->parent ? gpu->parent : gpu->device};
    for (guint i = 0; i < contexts->len; i++) {
        g_autoptr(GPtrArray) descriptors =
            gf_holders_list_descriptors(root, g_array_index(contexts, GfContext, i).pid, &card);
        if (descriptors->len == 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_on(const GfContext *context, const GfGpu *gpu)
{
    return !gpu->parent || (context->gpu_instance == gpu->gpu_instance &&
                            context->compute_instance == gpu->compute_instance);
}

void gf_contexts_match(GfMachine *machine, const char *root, const GfGpu *gpu,
                       const GArray *contexts, gboolean is_whole)
{
    if (!has_our_pids(root, gpu, contexts))
        return;
    GF_FOREACH (const GfProcess, process, machine->holders) {
        GfHold *hold = gf_process_hold(process, gpu->device);
        if (hold && is_whole)
            hold->activity = GF_ACTIVITY_HOLDS;
        for (guint i = 0; hold && i < contexts->len; i++) {
            const GfContext *context = &g_array_index(contexts, GfContext, i);
            if (context->pid != process->pid || !is_on(context, gpu))
                continue;
            hold->activity = GF_ACTIVITY_COMPUTES;
            /* A process that is listed twice has the same memory both times. */
            hold->memory = MAX(hold->memory, context->memory);
        }
    }
}

gboolean gf_gpu_is_asleep(const char *root, const GfGpu *gpu)
{
    g_autofree char *power =
        gpu->pci ? gf_root_read(root, "/sys/bus/pci/devices/%s/power/runtime_status", gpu->pci)
                 : NULL;
    return g_strcmp0(power, "suspended") == 0;
}
