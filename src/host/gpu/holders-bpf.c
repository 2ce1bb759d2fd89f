/* The holder scan for root: an iterator that filters in the kernel, and is gone when we are. */
#include "host/gpu/holders.h"

#ifdef GF_HAVE_BPF

#include "abi/holders.h"
#include "host/iterator.h"
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion" /* in the code that bpftool writes */
#include "holders.skel.h"
#pragma GCC diagnostic pop

#include <bpf/bpf.h>
#include <sys/sysmacros.h>

typedef struct holders_bpf Skeleton;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Skeleton, holders_bpf__destroy)

static gboolean watch_devices(const Skeleton *skeleton, GHashTable *gpus)
{
    g_autoptr(GList) numbers = g_hash_table_get_keys(gpus);
    for (const GList *item = numbers; item; item = item->next) {
        guint64 number = *(const guint64 *)item->data;
        __u32 device = major(number) << GF_KERNEL_MINOR_BITS | minor(number);
        __u8 present = 1;
        if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.watched), &device, &present, BPF_ANY))
            return FALSE;
    }
    return TRUE;
}

static Skeleton *load(void)
{
    libbpf_set_print(NULL);
    g_autoptr(Skeleton) skeleton = holders_bpf__open_and_load();
    return skeleton && holders_bpf__attach(skeleton) == 0 ? g_steal_pointer(&skeleton) : NULL;
}

gboolean gf_holders_scan_bpf(GHashTable *gpus, GArray *openings)
{
    /* Loading takes longer than most scans, so it stays, with the devices of earlier ones. */
    static Skeleton *skeleton;
    if (!skeleton)
        skeleton = load();
    g_autoptr(GByteArray) output =
        skeleton && watch_devices(skeleton, gpus)
            ? gf_iterator_run(bpf_link__fd(skeleton->links.gf_find_holders))
            : NULL;
    if (!output) {
        g_clear_pointer(&skeleton, holders_bpf__destroy);
        return FALSE;
    }

    const struct gf_open_device *found = (const void *)output->data;
    for (size_t i = 0; i < output->len / sizeof *found; i++) {
        guint64 number = makedev(found[i].device >> GF_KERNEL_MINOR_BITS,
                                 found[i].device & ((1U << GF_KERNEL_MINOR_BITS) - 1));
        GfOpening opening = {found[i].pid, g_hash_table_lookup(gpus, &number)};
        if (opening.gpu)
            g_array_append_val(openings, opening);
    }
    return TRUE;
}

#else

gboolean gf_holders_scan_bpf(G_GNUC_UNUSED GHashTable *gpus, G_GNUC_UNUSED GArray *openings)
{
    return FALSE;
}

#endif
