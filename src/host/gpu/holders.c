#include "host/gpu/holders.h"

#include "host/file.h"
#include "host/gpu/gpus.h"

#include <sys/sysmacros.h>
#include <unistd.h>

static GHashTable *index_by_device_number(const GfMachine *machine, const char *root)
{
    GHashTable *gpus = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    GF_FOREACH (GfGpu, gpu, machine->gpus) {
        guint64 number = gf_device_number(root, gpu->device);
        /* Every process has /dev/null open. */
        if (number && (gpu->vendor != GF_VENDOR_OTHER || major(number) != GF_MEMORY_DEVICES_MAJOR))
            g_hash_table_insert(gpus, g_memdup2(&number, sizeof number), gpu);
    }
    return gpus;
}

static int compare_pids(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const GfOpening *)a)->pid, second = ((const GfOpening *)b)->pid;
    return (first > second) - (first < second);
}

static void add_holders(GfMachine *machine, const GfProcessReader *reader, GArray *openings)
{
    g_array_sort(openings, compare_pids);
    GfProcess *process = NULL;
    for (guint i = 0; i < openings->len; i++) {
        const GfOpening *opening = &g_array_index(openings, GfOpening, i);
        if (i == 0 || opening->pid != opening[-1].pid) {
            process = gf_process_read(reader, opening->pid);
            if (process)
                g_ptr_array_add(machine->holders, process);
        }
        if (process && !gf_process_hold(process, opening->gpu->device)) {
            GfHold *hold = gf_record_append(process->holds, &gf_hold_type);
            hold->device = g_strdup(opening->gpu->device);
        }
    }
}

void gf_holders_scan(GfMachine *machine, const GfProcessReader *reader, gboolean allow_bpf)
{
    gboolean is_live = gf_root_is_live(reader->root);
    g_autoptr(GHashTable) gpus = index_by_device_number(machine, reader->root);
    g_autoptr(GArray) openings = g_array_new(FALSE, FALSE, sizeof(GfOpening));

    machine->sees_all = gf_root_exists(reader->root, "/proc");
    if (machine->gpus->len == 0 || !machine->sees_all)
        return;
    if (allow_bpf && is_live && geteuid() == 0 && gf_holders_scan_bpf(gpus, openings))
        machine->scan = GF_SCAN_BPF;
    else
        machine->sees_all = gf_holders_scan_proc(machine, reader->root, gpus, openings) &&
                            (!is_live || geteuid() == 0);
    add_holders(machine, reader, openings);
}
