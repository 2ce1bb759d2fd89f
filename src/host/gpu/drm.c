#include "host/gpu/drm.h"

#include "base/text.h"
#include "host/file.h"
#include "host/gpu/contexts.h"
#include "host/gpu/holders.h"

#include <string.h>

#define KFD "/sys/class/kfd/kfd"
/* A runtime keeps page tables and the like on each GPU that it opens. This much is data. */
#define LEAST_MIB_IN_USE 64

static gboolean is_drm(const GfGpu *gpu)
{
    return gpu->vendor == GF_VENDOR_AMD || gpu->vendor == GF_VENDOR_INTEL;
}

gboolean gf_drm_has_holders(const GfMachine *machine)
{
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (is_drm(gpu) && gf_machine_is_held(machine, gpu))
            return TRUE;
    return FALSE;
}

/* Of "N", "N KiB" or "N MiB". */
static gint64 parse_mib(const char *text)
{
    char *unit;
    guint64 amount = g_ascii_strtoull(text, &unit, 10);
    int shift = strstr(unit, "MiB") ? 0 : strstr(unit, "KiB") ? 10 : 20;
    return (gint64)MIN(amount >> shift, G_MAXUINT32);
}

/* KFD's name for a GPU. NULL if it has none, or will not tell a caller who may not open the GPU. */
static char *find_kfd_id(const char *root, const GfGpu *gpu)
{
    g_autofree char *wanted = g_strdup_printf("drm_render_minor %" PRId64, gpu->minor);
    g_autoptr(GPtrArray) nodes = gf_root_list(root, KFD "/topology/nodes");
    GF_FOREACH (const char, node, nodes) {
        g_autofree char *text = gf_root_read(root, KFD "/topology/nodes/%s/properties", node);
        g_autoptr(GPtrArray) properties = gf_text_words(text, "\n");
        if (gf_strings_contain(properties, wanted))
            return gf_root_read(root, KFD "/topology/nodes/%s/gpu_id", node);
    }
    return NULL;
}

static gboolean has_queue(const char *folder, const char *id)
{
    g_autoptr(GPtrArray) queues = gf_root_list(folder, "/queues");
    GF_FOREACH (const char, queue, queues) {
        g_autofree char *place = gf_root_read(folder, "/queues/%s/gpuid", queue);
        if (g_strcmp0(place, id) == 0)
            return TRUE;
    }
    return FALSE;
}

/* ROCm opens every GPU, but makes queues only on those that it uses. fdinfo does not count them. */
static void ask_kfd(GfMachine *machine, const char *root, const GfGpu *gpu)
{
    g_autofree char *id = find_kfd_id(root, gpu);
    g_autoptr(GArray) contexts = g_array_new(FALSE, FALSE, sizeof(GfContext));
    g_autoptr(GPtrArray) pids = gf_root_list(root, KFD "/proc");
    gboolean is_whole = id || pids->len == 0;
    for (guint i = 0; id && i < pids->len; i++) {
        const char *pid = pids->pdata[i];
        g_autofree char *folder = gf_root_path(root, KFD "/proc/%s", pid);
        g_autofree char *vram = gf_root_read(folder, "/vram_%s", id);
        GfContext context = {.pid = gf_text_number(pid),
                             .memory = vram ? parse_mib(vram) : GF_UNKNOWN};
        if (context.memory >= LEAST_MIB_IN_USE || has_queue(folder, id))
            g_array_append_val(contexts, context);
    }
    gf_contexts_match(machine, root, gpu, contexts, is_whole);
}

/* What fdinfo says of one open file. The kernel's drm-usage-stats.rst has the keys. */
static GfHold read_client(const char *root, gint64 pid, const char *descriptor)
{
    g_autofree char *text = gf_root_read(root, "/proc/%" PRId64 "/fdinfo/%s", pid, descriptor);
    g_autofree char *driver = gf_file_field(text, "drm-driver");
    /* amdgpu leaves out the engines that have done no work; the others list them all, or none. */
    gboolean counts_work = g_strcmp0(driver, "amdgpu") == 0, has_worked = FALSE;
    gint64 memory = GF_UNKNOWN;
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (const char, line, lines) {
        const char *value = strchr(line, ':');
        if (!value++ || g_str_has_prefix(line, "drm-engine-capacity-"))
            continue;
        if (g_str_has_prefix(line, "drm-engine-") || g_str_has_prefix(line, "drm-cycles-")) {
            counts_work = TRUE;
            has_worked |= g_ascii_strtoull(value, NULL, 10) > 0;
        } else if (g_str_has_prefix(line, "drm-memory-vram") ||
                   g_str_has_prefix(line, "drm-resident-vram") ||
                   g_str_has_prefix(line, "drm-resident-local")) {
            memory = MAX(memory, parse_mib(value));
        }
    }
    if (has_worked)
        return (GfHold){.activity = GF_ACTIVITY_COMPUTES, .memory = memory};
    /* The memory may be a buffer that another process has shared, so it proves nothing. */
    gboolean only_holds = counts_work && memory < LEAST_MIB_IN_USE;
    return (GfHold){.activity = only_holds ? GF_ACTIVITY_HOLDS : GF_ACTIVITY_UNKNOWN,
                    .memory = GF_UNKNOWN};
}

/* A process only holds a GPU if KFD, where that applies, and each of its open files say so. */
static void ask_fdinfo(const char *root, gint64 pid, const GfGpu *gpu, GfHold *hold)
{
    g_autoptr(GPtrArray) descriptors = gf_holders_list_descriptors(root, pid, gpu);
    GF_FOREACH (const char, descriptor, descriptors) {
        GfHold client = read_client(root, pid, descriptor);
        hold->memory = MAX(hold->memory, client.memory);
        if (hold->activity != GF_ACTIVITY_COMPUTES && client.activity != GF_ACTIVITY_HOLDS)
            hold->activity = client.activity;
    }
    if (descriptors->len == 0 && hold->activity == GF_ACTIVITY_HOLDS)
        hold->activity = GF_ACTIVITY_UNKNOWN;
}

void gf_drm_annotate(GfMachine *machine, const char *root)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(GfContext));
    GF_FOREACH (const GfGpu, gpu, machine->gpus) {
        if (!is_drm(gpu) || !gf_machine_is_held(machine, gpu))
            continue;
        gboolean is_asleep = gf_gpu_is_asleep(root, gpu);
        if (gpu->vendor == GF_VENDOR_AMD && !is_asleep)
            ask_kfd(machine, root, gpu);
        else
            gf_contexts_match(machine, root, gpu, none, TRUE);
        GF_FOREACH (const GfProcess, process, machine->holders) {
            GfHold *hold = gf_process_hold(process, gpu->device);
            if (hold && !is_asleep)
                ask_fdinfo(root, process->pid, gpu, hold);
        }
    }
}
