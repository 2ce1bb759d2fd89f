#include "docker/runtime/layers.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/magic.h>

/* Before glibc 2.36, as on RHEL 9, <sys/mount.h> lacks the new mount API. */
#ifndef OPEN_TREE_CLONE
#include <linux/mount.h>
#endif

#define HARMLESS (MS_NOSUID | MS_NODEV)
#define FREEZE_TRIES 100
#define FREEZE_PAUSE (20 * G_TIME_SPAN_MILLISECOND)

void gf_layers_free(GfLayers *layers)
{
    if (!layers)
        return;
    g_free(layers->rootfs);
    g_free(layers->base);
    g_free(layers->options);
    g_free(layers);
}

/* The type, source and options of what is mounted at exactly that path; or NULL. */
static GStrv describe_mount(const char *path)
{
    struct statx status;
    g_autofree char *table = NULL;
    if (statx(AT_FDCWD, path, 0, STATX_MNT_ID, &status) != 0 ||
        !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
        !g_file_get_contents("/proc/self/mountinfo", &table, NULL, NULL))
        return NULL;
    g_autofree char *start = g_strdup_printf("\n%llu ", status.stx_mnt_id);
    const char *line = strstr(table, start), *end = line ? strstr(line, " - ") : NULL;
    if (!end)
        return NULL;
    g_autofree char *words = g_strndup(end + 3, strcspn(end + 3, "\n"));
    return g_strsplit(words, " ", 3);
}

static char *upper_of(const char *options)
{
    const char *upper = strstr(options, "upperdir=");
    upper = upper ? strchr(upper, '=') + 1 : "";
    return g_strndup(upper, strcspn(upper, ","));
}

GfLayers *gf_layers_find(const char *rootfs, GError **error)
{
    g_auto(GStrv) words = describe_mount(rootfs);
    if (!words || g_strv_length(words) != 3 || !g_str_equal(words[0], "overlay") ||
        !strstr(words[2], ",upperdir=")) {
        gf_fail(error, "the engine's storage driver is not an overlay");
        return NULL;
    }
    g_autoptr(GfLayers) layers = g_new0(GfLayers, 1);
    /* Less "rw" or "ro". */
    g_autofree char *given = g_strcompress(strchr(words[2], ',') + 1), *upper = upper_of(given);
    layers->rootfs = g_strdup(rootfs);
    gboolean is_ours = g_path_is_absolute(words[1]);
    layers->is_used = is_ours || g_str_has_prefix(words[2], "ro,");
    /* With many layers, the engine too gives paths from there. Ours has it as its source. */
    layers->base = is_ours ? g_strcompress(words[1])
                           : g_canonicalize_filename("../..", *upper == '/' ? upper : rootfs);
    g_autofree char *prefix = g_strconcat(layers->base, "/", NULL);
    g_auto(GStrv) parts = g_strsplit(given, prefix, -1);
    layers->options = g_strjoinv("", parts);
    if (!strstr(layers->options, "=/") && !strstr(layers->options, ":/") &&
        strlen(layers->options) < (size_t)sysconf(_SC_PAGESIZE))
        return g_steal_pointer(&layers);
    gf_fail(error, "the engine's layers are not in one folder");
    return NULL;
}

static int clone_mount(const char *path)
{
    return (int)syscall(SYS_open_tree, AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static gboolean attach(int tree, const char *path)
{
    return syscall(SYS_move_mount, tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static gboolean map_folder(const char *path, int namespace)
{
    GF_AUTOCLOSE int tree = clone_mount(path);
    struct mount_attr change = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (guint) namespace};
    return tree >= 0 &&
           syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH, &change, sizeof change) == 0 &&
           attach(tree, path);
}

/* Every container's layers are mapped here, so this mount namespace is a private one. */
static gboolean mount_aside(const GfLayers *layers, int namespace)
{
    GF_AUTOCLOSE int node = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    if (node < 0 || unshare(CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 ||
        (namespace >= 0 && !map_folder(layers->base, namespace)) || chdir(layers->base) != 0 ||
        mount(layers->base, layers->rootfs, "overlay", HARMLESS, layers->options) != 0)
        return FALSE;
    GF_AUTOCLOSE int overlay = clone_mount(layers->rootfs);
    return overlay >= 0 && setns(node, CLONE_NEWNS) == 0 && attach(overlay, layers->rootfs);
}

gboolean gf_layers_mount(const GfLayers *layers, int namespace, GError **error)
{
    /* First, as two overlays must not share an upper layer. */
    if (umount2(layers->rootfs, MNT_DETACH) != 0 && errno != EINVAL)
        return gf_fail_errno(error, "cannot unmount the container's files");
    pid_t pid = fork();
    if (pid == 0)
        _exit(mount_aside(layers, namespace) ? 0 : errno);
    int status = 0;
    if (pid > 0 && waitpid(pid, &status, 0) == pid && status == 0)
        return TRUE;
    const char *cause = g_strerror(status ? WEXITSTATUS(status) : errno);
    return namespace < 0
               ? gf_fail(error, "cannot mount the container's files: %s", cause)
               : gf_fail(error, "the kernel cannot map the ids of the engine's layers (%s)", cause);
}

int gf_layers_open_upper(const GfLayers *layers)
{
    g_autofree char *upper = upper_of(layers->options);
    g_autofree char *path = g_build_filename(layers->base, upper, NULL);
    return open(path, O_DIRECTORY | O_CLOEXEC);
}

gboolean gf_layers_forbid_links(const char *rootfs)
{
    return mount(NULL, rootfs, NULL, MS_REMOUNT | MS_BIND | HARMLESS | MS_NOSYMFOLLOW, NULL) == 0;
}

gboolean gf_layers_freeze(const char *rootfs, dev_t device)
{
    GF_AUTOCLOSE int root = open(rootfs, O_PATH | O_CLOEXEC);
    struct stat status;
    struct statfs system;
    if (fstat(root, &status) != 0 || status.st_dev != device || fstatfs(root, &system) != 0 ||
        system.f_type != OVERLAYFS_SUPER_MAGIC)
        return FALSE;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", root);
    /* The kernel closes some of a dead process's files a moment later. */
    for (int tries = 0; tries < FREEZE_TRIES; tries++) {
        if (mount(NULL, path, NULL, MS_REMOUNT | MS_RDONLY | HARMLESS | MS_NOSYMFOLLOW, NULL) == 0)
            return TRUE;
        g_usleep(FREEZE_PAUSE);
    }
    return FALSE;
}
