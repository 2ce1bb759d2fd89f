/* The holder scan that needs no privilege: a walk over /proc/PID/fd. */
#include "host/gpu/holders.h"

#include "base/text.h"
#include "host/file.h"
#include "host/gpu/gpus.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* By number, as a container may call the device anything. Cached attributes: NFS may be hung. */
static guint64 read_number(int folder, const char *descriptor)
{
    struct statx status;
    if (statx(folder, descriptor, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
        !S_ISCHR(status.stx_mode))
        return 0;
    return makedev(status.stx_rdev_major, status.stx_rdev_minor);
}

static const GfGpu *find_by_number(GHashTable *gpus, int folder, const char *descriptor)
{
    guint64 number = read_number(folder, descriptor);
    return number ? g_hash_table_lookup(gpus, &number) : NULL;
}

/* A captured machine's links lead nowhere, so there the name is all that is left. */
static char *read_name(int folder, const char *descriptor)
{
    char target[PATH_MAX] = {0};
    return readlinkat(folder, descriptor, target, sizeof target - 1) < 0 ? NULL : g_strdup(target);
}

static const GfGpu *find_by_name(const GfMachine *machine, int folder, const char *descriptor)
{
    g_autofree char *name = read_name(folder, descriptor);
    return name ? gf_machine_gpu(machine, name) : NULL;
}

/* An O_PATH descriptor passes every device filter, and gives no access. */
static gboolean is_path_only(const char *root, const char *pid, const char *descriptor)
{
    g_autofree char *information = gf_root_read(root, "/proc/%s/fdinfo/%s", pid, descriptor);
    g_autofree char *flags = gf_file_field(information, "flags");
    return flags && (g_ascii_strtoull(flags, NULL, 8) & O_PATH);
}

gboolean gf_holders_scan_proc(const GfMachine *machine, const char *root, GHashTable *gpus,
                              GArray *openings)
{
    gboolean saw_all = TRUE;
    g_autoptr(GPtrArray) names = gf_root_list(root, "/proc");
    GF_FOREACH (const char, name, names) {
        GfOpening opening = {gf_text_number(name), NULL};
        if (opening.pid == GF_UNKNOWN)
            continue;
        g_autofree char *path = gf_root_path(root, "/proc/%s/fd", name);
        g_autoptr(DIR) folder = opendir(path);
        if (!folder && errno != ENOENT && errno != ESRCH)
            saw_all = FALSE;

        const struct dirent *entry;
        while (folder && (entry = readdir(folder))) {
            opening.gpu = gf_root_is_live(root)
                              ? find_by_number(gpus, dirfd(folder), entry->d_name)
                              : find_by_name(machine, dirfd(folder), entry->d_name);
            if (opening.gpu && !is_path_only(root, name, entry->d_name))
                g_array_append_val(openings, opening);
        }
    }
    return saw_all;
}

GPtrArray *gf_holders_list_descriptors(const char *root, gint64 pid, const GfGpu *gpu)
{
    GPtrArray *descriptors = gf_strings_new();
    gboolean is_live = gf_root_is_live(root);
    guint64 number = gf_device_number(root, gpu->device);
    g_autofree char *process = g_strdup_printf("%" PRId64, pid);
    g_autofree char *path = gf_root_path(root, "/proc/%s/fd", process);
    g_autoptr(DIR) folder = opendir(path);
    const struct dirent *entry;
    while (folder && (entry = readdir(folder))) {
        g_autofree char *name = is_live ? NULL : read_name(dirfd(folder), entry->d_name);
        gboolean is_gpu = is_live ? number && read_number(dirfd(folder), entry->d_name) == number
                                  : g_strcmp0(name, gpu->device) == 0;
        if (is_gpu && !is_path_only(root, process, entry->d_name))
            g_ptr_array_add(descriptors, g_strdup(entry->d_name));
    }
    return descriptors;
}
