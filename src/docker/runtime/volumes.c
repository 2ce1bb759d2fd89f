#include "docker/runtime/volumes.h"

#include "docker/root/copier.h"
#include "docker/root/ids.h"
#include "docker/root/reach.h"
#include "docker/runtime/mounts.h"
#include "docker/runtime/owners.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const GfLease *lease;
    const GfUsers *users;
    const GfGuardSettings *settings;
    int image;
} Start;

static gboolean is_given(const Start *start, uid_t uid)
{
    return uid == start->lease->caller->uid || gf_ids_are_reserved(start->settings, uid);
}

static gint64 outside(const Start *start, GfIdKind kind, gint64 id)
{
    const GfCaller *caller = start->lease->caller;
    gint64 mapped = start->users->identity.namespace < 0
                        ? GF_UNKNOWN
                        : gf_user_map_outside(start->users->map, caller, kind, id);
    return mapped != GF_UNKNOWN ? mapped : kind == GF_UIDS ? caller->uid : caller->gid;
}

/* The engine has filled a nameless volume with the image's own ids. */
static gboolean give(struct stat *status, gconstpointer start)
{
    if (is_given(start, status->st_uid))
        return FALSE;
    status->st_uid = (uid_t)outside(start, GF_UIDS, status->st_uid);
    status->st_gid = (gid_t)outside(start, GF_GIDS, status->st_gid);
    return TRUE;
}

static gboolean is_empty(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    return listing && !g_dir_read_name(listing);
}

/* Through mounts of their own, so that ".." leads nowhere for a user who gets hold of cp. */
static G_NORETURN void copy_as_user(const Start *start, int folder, int volume)
{
    int from = gf_mounts_clone(folder), to = gf_mounts_clone(volume);
    if (from < 0 || to < 0 || !gf_copier_join_cgroup(start->lease, NULL) || fchdir(to) != 0)
        _exit(EXIT_FAILURE);
    gf_identity_take(&start->users->identity);

    /* Every other descriptor is closed for it. */
    const char *const words[] = {"cp", "--archive", "/proc/self/fd/0/.", ".", NULL};
    const char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
    GPid pid;
    int status = -1;
    if (g_spawn_async_with_pipes_and_fds(
            NULL, words, environment,
            G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
            NULL, NULL, from, -1, -1, NULL, NULL, 0, &pid, NULL, NULL, NULL, NULL))
        waitpid(pid, &status, 0);
    _exit(status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static gboolean fill(const Start *start, const char *target, int volume, GError **error)
{
    GF_AUTOCLOSE int folder = gf_reach_open(start->image, target);
    struct stat status;
    if (fstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return TRUE;
    pid_t pid = fork();
    if (pid == 0)
        copy_as_user(start, folder, volume);
    int result = -1;
    waitpid(pid, &result, 0);
    /* A container that runs as the caller gets what the caller can read. */
    return result == 0 || start->users->identity.namespace < 0 ||
           gf_fail(error,
                   "cannot copy the image's %s to its volume; remove the volume, and make room or "
                   "mount it with :nocopy",
                   target);
}

static gboolean prepare(const Start *start, const char *source, const char *target, GError **error)
{
    const GfCaller *caller = start->lease->caller;
    GF_AUTOCLOSE int volume = open(source, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    /* Against another container's start. The user could lock the volume itself. */
    GF_AUTOCLOSE int lock = openat(volume, "..", O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (flock(lock, LOCK_EX) != 0 || fstat(volume, &status) != 0)
        return gf_fail_errno(error, "cannot open the volume for %s", target);
    if (!is_given(start, status.st_uid))
        gf_owners_change(volume, volume, give, start);
    if (is_empty(source) && !gf_strings_contain(start->lease->unfilled, target) &&
        !fill(start, target, volume, error))
        return FALSE;
    /* Where the image has only root write, its user has asked for a volume in order to write. */
    return fstat(volume, &status) != 0 || status.st_uid != outside(start, GF_UIDS, 0) ||
           fchown(volume, (uid_t)caller->uid, (gid_t)caller->gid) == 0 ||
           gf_fail_errno(error, "cannot give you the volume for %s", target);
}

gboolean gf_volumes_prepare(const json_t *mounts, const GfLease *lease, const GfUsers *users,
                            const GfGuardSettings *settings, GError **error)
{
    GF_AUTOCLOSE int image = open(users->rootfs, O_PATH | O_CLOEXEC);
    const Start start = {lease, users, settings, image};
    size_t at;
    const json_t *mount;
    json_array_foreach (mounts, at, mount)
        if (gf_mounts_is_volume(mount) && !prepare(&start, gf_json_text_at(mount, "source"),
                                                   gf_json_text_at(mount, "destination"), error))
            return FALSE;
    return TRUE;
}
