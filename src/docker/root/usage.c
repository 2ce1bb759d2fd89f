#include "docker/root/usage.h"

#include "base/numbers.h"
#include "docker/root/reach.h"
#include "host/cgroup-tree.h"
#include "host/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Each level holds a descriptor. */
#define MAX_DEPTH 512
#define BLOCK 512
#define WORTH_FREEING (64 << 10)
#define QUIETLY (AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT)

typedef struct {
    gint64 bytes, files;
    gboolean is_too_deep, frees_reserved;
} Walk;

/* To the kernel, what is reserved and unwritten is a hole. */
static void punch_holes(int file, const struct stat *status)
{
    off_t hole = 0, data = 0;
    while (data >= 0 && (hole = lseek(file, data, SEEK_HOLE)) >= 0 && hole < status->st_size) {
        data = lseek(file, hole, SEEK_DATA);
        if (data < 0 && errno != ENXIO)
            return;
        (void)fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, hole,
                        (data < 0 ? status->st_size : data) - hole);
    }
    /* This frees what is reserved past the end. */
    if (ftruncate(file, status->st_size) == 0)
        (void)futimens(file, (struct timespec[]){status->st_atim, status->st_mtim});
}

/* A file that is written whole has its first hole at its end. */
static gboolean may_have_reserved(const char *path, const struct stat *status)
{
    GF_AUTOCLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return status->st_blocks * BLOCK - MAX(lseek(file, 0, SEEK_HOLE), 0) >= WORTH_FREEING;
}

/* As the file's owner, since gpufenced's root may read any file but write only its own. */
static void free_reserved(int folder, const char *name)
{
    GF_AUTOCLOSE int place = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fstat(place, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place);
    if (!may_have_reserved(path, &status))
        return;
    mode_t mode = status.st_mode & ALLPERMS;
    setfsuid(status.st_uid);
    GF_AUTOCLOSE int file =
        chmod(path, mode | S_IWUSR) == 0 ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    /* Under a write lease, nobody else has the file open. */
    if (file >= 0 && fcntl(file, F_SETLEASE, F_WRLCK) == 0 && fstat(file, &status) == 0)
        punch_holes(file, &status);
    (void)chmod(path, mode);
    setfsuid(0);
}

static void walk_folder(int above, const char *name, guint depth, Walk *walk)
{
    GF_AUTOCLOSE int folder = openat(above, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = folder >= 0 ? fdopendir(folder) : NULL;
    if (!entries)
        return;
    int here = gf_steal_descriptor(&folder);
    for (const struct dirent *entry; !walk->is_too_deep && (entry = readdir(entries));) {
        struct statx status;
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..") ||
            statx(here, entry->d_name, QUIETLY | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status) !=
                0 ||
            (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
            continue;
        gboolean is_folder = S_ISDIR(status.stx_mode);
        /* A hard link cannot lead out of a mount, so the walk meets all of a file's names. */
        walk->bytes +=
            (gint64)status.stx_blocks * BLOCK / (is_folder ? 1 : MAX(status.stx_nlink, 1));
        walk->files++;
        if (is_folder && depth == MAX_DEPTH)
            walk->is_too_deep = TRUE;
        else if (is_folder)
            walk_folder(here, entry->d_name, depth + 1, walk);
        else if (walk->frees_reserved && status.stx_blocks * BLOCK >= WORTH_FREEING)
            free_reserved(here, entry->d_name);
    }
    closedir(entries);
}

gint64 gf_usage_of_folder(const char *path)
{
    Walk walk = {0};
    walk_folder(AT_FDCWD, path, 0, &walk);
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return walk.bytes;
    gint64 size = (gint64)(disk.f_blocks * disk.f_frsize);
    if (walk.is_too_deep)
        return MAX(size, walk.bytes);
    return MAX(walk.bytes, disk.f_files > 0 ? walk.files * (size / (gint64)disk.f_files) : 0);
}

void gf_usage_free_reserved(const char *path)
{
    /* It comes when somebody opens a file that is leased. */
    (void)signal(SIGIO, SIG_IGN);
    /* The service's own view of the disk is read-only. */
    g_autofree char *writable = g_strconcat(GF_NODE_ROOT, path, NULL);
    walk_folder(AT_FDCWD, writable, 0, &(Walk){.frees_reserved = TRUE});
}

static gboolean look_at(const char *path, struct statx *status)
{
    return statx(AT_FDCWD, path, QUIETLY, STATX_BASIC_STATS | STATX_MNT_ID, status) == 0;
}

/* A file is on the engine's disk if it is in a volume, or on the container's root. */
static void note_deleted(gint64 pid, const struct statx *disk, json_t *sizes)
{
    g_autofree char *root_path = g_strdup_printf("/proc/%" PRId64 "/root", pid);
    g_autofree char *folder = g_strdup_printf("/proc/%" PRId64 "/fd", pid);
    g_autoptr(GPtrArray) numbers = gf_file_list(folder);
    struct statx root, file;
    if (!look_at(root_path, &root))
        return;
    GF_FOREACH (const char, number, numbers) {
        g_autofree char *path = g_build_filename(folder, number, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if ((target && !g_str_has_suffix(target, " (deleted)")) || !look_at(path, &file) ||
            file.stx_nlink > 0)
            continue;
        g_autofree char *inode = g_strdup_printf("%" PRIu64, (guint64)file.stx_ino);
        if (file.stx_mnt_id == root.stx_mnt_id || (file.stx_dev_major == disk->stx_dev_major &&
                                                   file.stx_dev_minor == disk->stx_dev_minor))
            json_object_set_new(sizes, inode, json_integer((json_int_t)file.stx_blocks * BLOCK));
    }
}

gint64 gf_usage_of_deleted(const GfLease *lease, const char *engine_folder)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    g_autoptr(GArray) pids = gf_cgroups_list_pids(cgroup);
    g_autoptr(json_t) sizes = json_object();
    struct statx disk;
    if (!look_at(engine_folder, &disk))
        return 0;
    for (guint i = 0; i < pids->len; i++)
        note_deleted(gf_numbers_at(pids, i), &disk, sizes);
    gint64 sum = 0;
    const char *inode;
    const json_t *size;
    json_object_foreach (sizes, inode, size)
        sum += json_integer_value(size);
    return sum;
}
