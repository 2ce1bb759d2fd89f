#include "docker/runtime/seal.h"

#include "abi/enter.h"
#include "ledger/types/user-map.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    mode_t type;
    gboolean is_mount; /* that the runtime uses at each exec */
} places[] = {
    {".", S_IFDIR, FALSE},
    {"dev", S_IFDIR, TRUE},
    {"proc", S_IFDIR, TRUE},
    {"sys", S_IFDIR, TRUE},
    {"etc", S_IFDIR, FALSE},
    {"etc/hosts", S_IFREG, FALSE},
    {"etc/hostname", S_IFREG, FALSE},
    {"etc/resolv.conf", S_IFREG, FALSE},
};

static gboolean seal_place(int root, size_t at, gboolean is_mapped)
{
    const char *name = places[at].name;
    struct stat status;
    if (places[at].is_mount)
        (void)mkdirat(root, name, 0755);
    if (fstatat(root, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT && !places[at].is_mount;
    if ((status.st_mode & S_IFMT) != places[at].type)
        return FALSE;
    /* From another mount namespace, a mount point can be renamed like any folder. */
    if (is_mapped)
        return !places[at].is_mount || fchownat(root, name, GF_ID_NOBODYS, 0, 0) == 0;
    return places[at].type != S_IFDIR ||
           (status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH))) ||
           (fchownat(root, name, 0, 0, 0) == 0 && fchmodat(root, name, 0755, 0) == 0);
}

static gboolean seal(const char *rootfs, gboolean is_mapped, GError **error)
{
    GF_AUTOCLOSE int root = open(rootfs, O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (!seal_place(root, i, is_mapped))
            return gf_fail(error, "the container's /%s is refused; make it a plain %s",
                           places[i].name, places[i].type == S_IFDIR ? "folder" : "file");
    return TRUE;
}

gboolean gf_seal_for_caller(const char *rootfs, GError **error)
{
    return seal(rootfs, FALSE, error);
}

gboolean gf_seal_for_map(const char *rootfs, GError **error)
{
    return seal(rootfs, TRUE, error);
}

/* Only root can change the names in / and /etc by now, so what is checked here stays so. */
void gf_seal_add_account(const char *rootfs, const GfCaller *caller)
{
    GF_AUTOCLOSE int root = open(rootfs, O_PATH | O_CLOEXEC);
    const char *home = &GF_ENTER_HOME[1];
    if (mkdirat(root, home, 0755) == 0)
        (void)!fchownat(root, home, (uid_t)caller->uid, (gid_t)caller->gid, AT_SYMLINK_NOFOLLOW);

    const struct passwd *user = getpwuid((uid_t)caller->uid);
    struct stat status;
    gboolean is_new = fstatat(root, "etc/passwd", &status, AT_SYMLINK_NOFOLLOW) != 0;
    if (!user || (!is_new && !S_ISREG(status.st_mode)))
        return;
    GF_AUTOCLOSE int file =
        openat(root, "etc/passwd", O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    char last = '\n';
    if (!is_new)
        (void)!pread(file, &last, 1, status.st_size - 1);
    dprintf(file, "%s%s:x:%" PRId64 ":%" PRId64 "::" GF_ENTER_HOME ":/bin/sh\n",
            last == '\n' ? "" : "\n", user->pw_name, caller->uid, caller->gid);
}
