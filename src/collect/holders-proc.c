/* The holder scan that needs no privilege: a walk over /proc/PID/fd. */
#include "collect/holders.h"

#include "collect/file.h"
#include "model/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* By number, as a container may call the device anything. Cached attributes: NFS may be hung. */
static const GfGpu *find_by_number(GHashTable *gpus, int folder, const char *descriptor)
{
    struct statx status;
    if (statx(folder, descriptor, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
        !S_ISCHR(status.stx_mode))
        return NULL;
    guint64 number = makedev(status.stx_rdev_major, status.stx_rdev_minor);
    return g_hash_table_lookup(gpus, &number);
}

/* A captured machine's links lead nowhere, so there the name is all that is left. */
static const GfGpu *find_by_name(const GfMachine *machine, int folder, const char *descriptor)
{
    char target[PATH_MAX] = {0};
    if (readlinkat(folder, descriptor, target, sizeof target - 1) < 0)
        return NULL;
    return gf_machine_gpu(machine, target);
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
