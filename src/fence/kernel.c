#include "fence/kernel.h"

#include "base/base.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/iterator.h"
#include "ledger/ledger.h"
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion" /* in the code that bpftool writes */
#include "fence.skel.h"
#pragma GCC diagnostic pop

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PINNED_SCAN GF_PIN_FOLDER "/scan"
#define FIRST_PID_NAMESPACE 0xeffffffc
#define FIRST_CGROUP_NAMESPACE 0xeffffffb

static const char *const map_names[GF_MAP_COUNT] = {
    "config", "devices", "grants",  "owners",    "programs",
    "users",  "places",  "granted", "sightings", "missed",
};

struct GfKernel {
    int maps[GF_MAP_COUNT];
    int scan;
    struct fence_bpf *skeleton; /* if it was loaded here; it then owns the descriptors */
    gboolean maps_pinned;
};

static char *map_path(GfMap map)
{
    return g_strconcat(GF_PINNED_MAPS "/", map_names[map], NULL);
}

/* The pinned link, unless it is gone or someone has detached it. Else -1. */
static int open_link(void)
{
    int link = bpf_obj_get(GF_PINNED_LINK);
    struct bpf_link_info info = {0};
    __u32 size = sizeof info;
    if (link < 0)
        return -1;
    if (bpf_obj_get_info_by_fd(link, &info, &size) == 0 && info.cgroup.cgroup_id != 0)
        return link;
    close(link);
    return -1;
}

static gboolean is_for_jobs(GfMap map)
{
    return map == GF_MAP_CONFIG || map == GF_MAP_GRANTS || map == GF_MAP_OWNERS ||
           map == GF_MAP_GRANTED || map == GF_MAP_SIGHTINGS;
}

static GfKernel *open_pins(gboolean opens_all)
{
    int link = open_link();
    if (link < 0)
        return NULL;
    close(link);

    g_autoptr(GfKernel) kernel = g_new0(GfKernel, 1);
    kernel->scan = opens_all ? bpf_obj_get(PINNED_SCAN) : -1;
    kernel->maps_pinned = !opens_all || kernel->scan >= 0;
    for (GfMap map = 0; map < GF_MAP_COUNT; map++) {
        g_autofree char *path = opens_all || is_for_jobs(map) ? map_path(map) : NULL;
        kernel->maps[map] = path ? bpf_obj_get(path) : -1;
        kernel->maps_pinned &= !path || kernel->maps[map] >= 0;
    }
    return kernel->maps_pinned ? g_steal_pointer(&kernel) : NULL;
}

GfKernel *gf_kernel_open(void)
{
    return open_pins(TRUE);
}

GfKernel *gf_kernel_open_for_job(void)
{
    return open_pins(FALSE);
}

void gf_kernel_free(GfKernel *kernel)
{
    if (kernel && kernel->skeleton) {
        fence_bpf__destroy(kernel->skeleton);
    } else if (kernel) {
        for (GfMap map = 0; map < GF_MAP_COUNT; map++)
            close(kernel->maps[map]);
        close(kernel->scan);
    }
    g_free(kernel);
}

static gboolean is_mounted(const char *path, __fsword_t type)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == type;
}

static gboolean is_namespace(const char *path, ino_t number)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == number;
}

static gboolean check_machine(GError **error)
{
    if (!is_mounted(gf_cgroups_unified_mount(), CGROUP2_SUPER_MAGIC))
        return gf_fail(error, "the fence needs cgroup2, at /sys/fs/cgroup or, beside cgroup v1, at "
                              "/sys/fs/cgroup/unified");
    if (gf_cgroups_are_legacy() && !is_mounted(gf_cgroups_job_mount(), CGROUP_SUPER_MAGIC))
        return gf_fail(error, "under cgroup v1 the fence needs %s", gf_cgroups_job_mount());
    if (!is_mounted("/sys/fs/bpf", (__fsword_t)BPF_FS_MAGIC))
        return gf_fail(error, "the fence needs the BPF file system: mount -t bpf bpf /sys/fs/bpf");
    if (!is_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE) &&
        is_namespace("/proc/self/ns/cgroup", FIRST_CGROUP_NAMESPACE))
        return gf_fail(error, "this is a container without a cgroup namespace, so the fence would "
                              "take in its host");
    return TRUE;
}

/* G_MESSAGES_DEBUG=all shows why the kernel refuses a program. */
static G_GNUC_PRINTF(2, 0) int print_as_debug(enum libbpf_print_level level, const char *format,
                                              va_list arguments)
{
    if (level == LIBBPF_WARN)
        g_logv(G_LOG_DOMAIN, G_LOG_LEVEL_DEBUG, format, arguments);
    return 0;
}

static gboolean load(GfKernel *kernel, const GfKernel *former)
{
    struct bpf_map *maps[GF_MAP_COUNT];
    for (GfMap map = 0; map < GF_MAP_COUNT; map++) {
        maps[map] = bpf_object__find_map_by_name(kernel->skeleton->obj, map_names[map]);
        if (former && bpf_map__reuse_fd(maps[map], former->maps[map]) != 0)
            return FALSE;
    }
    if (fence_bpf__load(kernel->skeleton) != 0 || fence_bpf__attach(kernel->skeleton) != 0)
        return FALSE;
    for (GfMap map = 0; map < GF_MAP_COUNT; map++)
        kernel->maps[map] = bpf_map__fd(maps[map]);
    kernel->scan = bpf_link__fd(kernel->skeleton->links.gf_scan);
    kernel->maps_pinned = former && former->maps_pinned;

    /* The newest feature that is used: a kernel without it says so even of an absent key. */
    struct gf_tally tally;
    return bpf_map_lookup_and_delete_elem(kernel->maps[GF_MAP_SIGHTINGS], &(struct gf_sighting){0},
                                          &tally) == 0 ||
           errno == ENOENT;
}

static GfKernel *load_new(const GfKernel *former, GError **error)
{
    if (!gf_root_exists("", "/sys/kernel/btf/vmlinux")) {
        gf_fail(error, "the fence needs a kernel built with BTF (CONFIG_DEBUG_INFO_BTF)");
        return NULL;
    }
    libbpf_set_print(print_as_debug);
    struct fence_bpf *skeleton = fence_bpf__open();
    g_autoptr(GfKernel) kernel = skeleton ? g_new0(GfKernel, 1) : NULL;
    if (kernel)
        kernel->skeleton = skeleton;
    if (kernel && load(kernel, former))
        return g_steal_pointer(&kernel);
    gf_fail(error,
            "the kernel does not take the fence's BPF program (%s); it needs Linux 5.14 or later, "
            "and root with all its capabilities",
            g_strerror(errno));
    return NULL;
}

GfKernel *gf_kernel_load(const GfKernel *former, GError **error)
{
    return check_machine(error) ? load_new(former, error) : NULL;
}

GfKernel *gf_kernel_load_into(int cgroup, GError **error)
{
    g_autoptr(GfKernel) kernel = load_new(NULL, error);
    if (!kernel)
        return NULL;
    struct bpf_link *link = bpf_program__attach_cgroup(kernel->skeleton->progs.gf_fence, cgroup);
    if (libbpf_get_error(link)) {
        gf_fail_errno(error, "cannot attach the fence to a cgroup of its own");
        return NULL;
    }
    kernel->skeleton->links.gf_fence = link;
    return g_steal_pointer(&kernel);
}

static gboolean pin(int object, const char *path)
{
    return (unlink(path) == 0 || errno == ENOENT) && bpf_obj_pin(object, path) == 0;
}

static gboolean pin_parts(GfKernel *kernel)
{
    if (g_mkdir_with_parents(GF_PINNED_MAPS, 0700) != 0)
        return FALSE;
    for (GfMap map = 0; map < GF_MAP_COUNT && !kernel->maps_pinned; map++) {
        g_autofree char *path = map_path(map);
        if (!pin(kernel->maps[map], path))
            return FALSE;
    }
    kernel->maps_pinned = TRUE;
    return pin(kernel->scan, PINNED_SCAN);
}

/* A link is attached beside other programs, and none that is attached below can override it. */
static gboolean create_link(int program)
{
    int cgroup = open(gf_cgroups_unified_mount(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int link = cgroup < 0 ? -1 : bpf_link_create(program, cgroup, BPF_CGROUP_DEVICE, NULL);
    gboolean pinned = link >= 0 && pin(link, GF_PINNED_LINK);
    int cause = errno;
    close(link);
    close(cgroup);
    errno = cause;
    return pinned;
}

gboolean gf_kernel_attach(GfKernel *kernel, GError **error)
{
    int program = bpf_program__fd(kernel->skeleton->progs.gf_fence);
    int link = open_link();
    gboolean attached = pin_parts(kernel) && (link < 0 ? create_link(program)
                                                       : bpf_link_update(link, program, NULL) == 0);
    if (!attached)
        gf_fail(error, "cannot attach the fence to %s: %s", gf_cgroups_unified_mount(),
                g_strerror(errno));
    if (link >= 0)
        close(link);
    else if (!attached)
        gf_kernel_detach();
    return attached;
}

void gf_kernel_detach(void)
{
    /* Removing the pin would do it too, but only some time later. */
    int link = open_link();
    if (link >= 0) {
        bpf_link_detach(link);
        close(link);
    }
    (void)unlink(GF_PINNED_LINK);
    (void)unlink(PINNED_SCAN);
    for (GfMap map = 0; map < GF_MAP_COUNT; map++) {
        g_autofree char *path = map_path(map);
        (void)unlink(path);
    }
    (void)rmdir(GF_PINNED_MAPS);
    (void)rmdir(GF_PIN_FOLDER);
}

GHashTable *gf_kernel_read(const GfKernel *kernel, GfMap map)
{
    GHashTable *table = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_bytes_unref);
    struct bpf_map_info info = {0};
    __u32 size = sizeof info;
    if (bpf_obj_get_info_by_fd(kernel->maps[map], &info, &size) != 0)
        return table;

    g_autofree void *key = g_malloc0(info.key_size), *next = g_malloc0(info.key_size);
    g_autofree void *value = g_malloc0(info.value_size);
    /* A walk starts again when its key has been deleted, so it is bounded. */
    gboolean more = bpf_map_get_next_key(kernel->maps[map], NULL, next) == 0;
    for (__u32 i = 0; more && i < info.max_entries; i++) {
        memcpy(key, next, info.key_size);
        more = bpf_map_get_next_key(kernel->maps[map], key, next) == 0;
        if (bpf_map_lookup_elem(kernel->maps[map], key, value) == 0)
            g_hash_table_insert(table, g_bytes_new(key, info.key_size),
                                g_bytes_new(value, info.value_size));
    }
    return table;
}

gboolean gf_kernel_get(const GfKernel *kernel, GfMap map, const void *key, void *value)
{
    return bpf_map_lookup_elem(kernel->maps[map], key, value) == 0;
}

gboolean gf_kernel_take(const GfKernel *kernel, GfMap map, const void *key, void *value)
{
    return bpf_map_lookup_and_delete_elem(kernel->maps[map], key, value) == 0;
}

gboolean gf_kernel_put(const GfKernel *kernel, GfMap map, const void *key, const void *value)
{
    return bpf_map_update_elem(kernel->maps[map], key, value, BPF_ANY) == 0;
}

void gf_kernel_delete(const GfKernel *kernel, GfMap map, const void *key)
{
    bpf_map_delete_elem(kernel->maps[map], key);
}

GByteArray *gf_kernel_scan(const GfKernel *kernel)
{
    return gf_iterator_run(kernel->scan);
}
