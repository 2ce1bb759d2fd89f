#include "docker/runtime/mounts.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/root/reach.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/magic.h>
#include <linux/mount.h>

#define HARMLESS (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

typedef struct {
    char *target;
    int tree; /* -1 for one that the runtime mounts, and that a later tree would hide */
    gboolean is_folder;
} Mount;

static void mount_free(gpointer data)
{
    Mount *mount = data;
    g_free(mount->target);
    gf_close(&mount->tree);
    g_free(mount);
}

static gboolean restrict_tree(int tree, guint flags, guint64 attributes)
{
    /* Private, or what is mounted below it would appear on the node. */
    struct mount_attr change = {.attr_set = attributes, .propagation = MS_PRIVATE};
    return syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | flags, &change, sizeof change) == 0;
}

/* Whole: without what is mounted below it, a tree would show what that covers. */
static int open_tree_with(int source, guint64 attributes)
{
    GF_AUTOCLOSE int tree =
        (int)syscall(SYS_open_tree, source, "",
                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    return tree >= 0 && restrict_tree(tree, AT_RECURSIVE, attributes) ? gf_steal_descriptor(&tree)
                                                                      : -1;
}

static gboolean clone_tree(Mount *mount, int source, guint64 attributes, GError **error)
{
    mount->tree = open_tree_with(source, attributes);
    return mount->tree >= 0 || gf_fail_errno(error, "cannot mount %s", mount->target);
}

int gf_mounts_clone(int folder)
{
    return open_tree_with(folder, HARMLESS);
}

gboolean gf_mounts_is_volume(const json_t *item)
{
    const char *source = gf_json_text_at(item, "source");
    return source && g_str_has_suffix(source, "/_data") && gf_json_text_at(item, "destination");
}

static gboolean is_folder(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISDIR(status.st_mode);
}

static gboolean open_bind(Mount *mount, const GfBind *bind, const GfCaller *user,
                          const char *engine, GError **error)
{
    GF_AUTOCLOSE int root = open("/", O_PATH | O_CLOEXEC);
    gf_reach_as_user(user);
    GF_AUTOCLOSE int source = gf_reach_source(root, bind, engine, FALSE, error);
    mount->is_folder = is_folder(source);
    gf_reach_as_root();
    return source >= 0 &&
           clone_tree(mount, source, HARMLESS | (bind->read_only ? MOUNT_ATTR_RDONLY : 0), error);
}

static gboolean is_read_only(const json_t *item)
{
    size_t at;
    const json_t *option;
    json_array_foreach (json_object_get(item, "options"), at, option)
        if (gf_text_list_has("ro,rro", json_string_value(option) ? json_string_value(option) : ""))
            return TRUE;
    return FALSE;
}

static gboolean open_volume(Mount *mount, const json_t *item, GError **error)
{
    GF_AUTOCLOSE int source =
        open(gf_json_text_at(item, "source"), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    mount->is_folder = TRUE;
    if (source < 0)
        return gf_fail_errno(error, "cannot open the volume for %s", mount->target);
    return clone_tree(mount, source, HARMLESS | (is_read_only(item) ? MOUNT_ATTR_RDONLY : 0),
                      error);
}

static const GfBind *find_bind(const GfLease *lease, const char *target)
{
    GF_FOREACH (const GfBind, bind, lease->binds)
        if (g_str_equal(bind->target, target))
            return bind;
    return NULL;
}

static gboolean is_hidden_by(const GPtrArray *mounts, const char *target)
{
    GF_FOREACH (const Mount, mount, mounts)
        if (gf_path_is_within(target, mount->target))
            return TRUE;
    return FALSE;
}

static json_t *make_placeholder(const Mount *mount, const char *file)
{
    return json_pack("{s:s, s:s, s:s, s:[s, s]}", "destination", mount->target, "type",
                     mount->is_folder ? "tmpfs" : "bind", "source",
                     mount->is_folder ? "tmpfs" : file, "options",
                     mount->is_folder ? "mode=755" : "bind", mount->is_folder ? "nodev" : "ro");
}

/* The engine has sorted them, so that each comes before those below it. */
GPtrArray *gf_mounts_prepare(json_t *spec, const GfLease *lease, const char *engine,
                             const char *placeholder, GError **error)
{
    g_autoptr(GPtrArray) mounts = g_ptr_array_new_with_free_func(mount_free);
    json_t *items = json_object_get(spec, "mounts"), *item;
    size_t at;
    json_array_foreach (items, at, item) {
        const char *target = gf_json_text_at(item, "destination");
        const GfBind *bind = target ? find_bind(lease, target) : NULL;
        gboolean is_volume = gf_mounts_is_volume(item);
        if (!target || !(bind || is_volume || is_hidden_by(mounts, target)))
            continue;
        Mount *mount = g_new(Mount, 1);
        *mount = (Mount){g_strdup(target), -1, FALSE};
        g_ptr_array_add(mounts, mount);
        if (!bind && !is_volume)
            continue;
        if (bind ? !open_bind(mount, bind, lease->caller, engine, error)
                 : !open_volume(mount, item, error))
            return NULL;
        json_array_set_new(items, at, make_placeholder(mount, placeholder));
    }
    return g_steal_pointer(&mounts);
}

/* The kernel changes a mount only for a process in its namespace. */
typedef struct {
    int node, container; /* mount namespaces */
    int root;            /* the container's */
} Spaces;

/* Only system calls may run in the container's: anything else could load a library of the image's.
 */
static void move_to(int namespace)
{
    int cause = errno;
    if (setns(namespace, CLONE_NEWNS) != 0)
        _exit(EXIT_FAILURE);
    errno = cause;
}

static gboolean has_type(int root, const char *path, long type)
{
    GF_AUTOCLOSE int folder = gf_reach_open(root, path);
    struct statfs system;
    struct stat status;
    return fstatfs(folder, &system) == 0 && system.f_type == type && fstat(folder, &status) == 0 &&
           status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

typedef struct {
    const Mount *mount;
    int root;
} Target;

/* As the user, who must be able to make any target that is missing: it may be in a bind. */
static void open_target(gconstpointer data, G_GNUC_UNUSED json_t *answer, int *descriptor,
                        GError **error)
{
    const Target *target = data;
    *descriptor = gf_reach_make(target->root, target->mount->target, target->mount->is_folder);
    if (*descriptor < 0)
        gf_fail(error, "%m");
}

static gboolean attach(const Mount *mount, const Spaces *spaces, const GfIdentity *user,
                       GError **error)
{
    GF_AUTOCLOSE int target = -1;
    g_autoptr(GError) failure = NULL;
    json_decref(
        gf_identity_run(user, open_target, &(Target){mount, spaces->root}, &target, &failure));
    g_autofree char *path = gf_reach_path_of(target);
    if (!path || !gf_path_takes_mounts(path))
        return gf_fail(error, "-v onto %s is refused (%s); choose a target that you can reach",
                       mount->target,
                       failure ? failure->message : "it leads into /, /dev, /proc or /sys");
    move_to(spaces->container);
    long status = syscall(SYS_move_mount, mount->tree, "", target, "",
                          MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
    move_to(spaces->node);
    return status == 0 || gf_fail_errno(error, "cannot mount %s", mount->target);
}

static gboolean clone_hidden(Mount *mount, const Spaces *spaces, GError **error)
{
    GF_AUTOCLOSE int mounted = gf_reach_open(spaces->root, mount->target);
    mount->is_folder = is_folder(mounted);
    move_to(spaces->container);
    mount->tree = gf_mounts_clone(mounted);
    move_to(spaces->node);
    return mount->tree >= 0 || gf_fail_errno(error, "cannot mount %s", mount->target);
}

gboolean gf_mounts_attach(const GPtrArray *mounts, int process, int root, const GfIdentity *user,
                          GError **error)
{
    GF_AUTOCLOSE int node = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    GF_AUTOCLOSE int container = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    const Spaces spaces = {node, container, root};
    if (node < 0 || container < 0)
        return gf_fail(error, "the container has ended before it began");
    /* Through a link in the image, a tmpfs can land anywhere. */
    if (!has_type(root, "/dev", TMPFS_MAGIC) || !has_type(root, "/dev/pts", DEVPTS_SUPER_MAGIC) ||
        !has_type(root, "/proc", PROC_SUPER_MAGIC) || !has_type(root, "/sys", SYSFS_MAGIC))
        return gf_fail(
            error, "a mount that leads onto /dev, /proc or /sys is refused; choose another target");
    /*
     * Or the user could open an image's copy of the node's disk, from outside, by /proc/PID/root.
     */
    move_to(container);
    gboolean is_restricted = restrict_tree(root, 0, HARMLESS);
    move_to(node);
    if (!is_restricted)
        return gf_fail_errno(error, "cannot close the image's devices");

    GF_FOREACH (Mount, mount, mounts)
        if (mount->tree < 0 && !clone_hidden(mount, &spaces, error))
            return FALSE;
    GF_FOREACH (const Mount, mount, mounts)
        if (!attach(mount, &spaces, user, error))
            return FALSE;
    return TRUE;
}
