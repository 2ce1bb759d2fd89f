#include "docker/root/reach.h"

#include "base/text.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>
#include <linux/openat2.h>

#define RACE_TRIES 32

static void must(long status, const char *call)
{
    if (status != 0)
        err(EXIT_FAILURE, "%s", call);
}

void gf_reach_take_groups(const GfCaller *user)
{
    g_autofree gid_t *groups = g_new(gid_t, user->groups->len + 1);
    GF_FOREACH (const char, group, user->groups)
        groups[group_index] = (gid_t)gf_text_number(group);
    must(setgroups(user->groups->len, groups), "setgroups");
}

/* FUSE compares the real and saved ids too. The kept capabilities forbid the user to trace us. */
void gf_reach_as_user(const GfCaller *user)
{
    gid_t gid = (gid_t)user->gid;
    uid_t uid = (uid_t)user->uid;
    must(prctl(PR_SET_KEEPCAPS, 1), "prctl");
    gf_reach_take_groups(user);
    must(setresgid(gid, gid, gid), "setresgid");
    must(setresuid(uid, uid, uid), "setresuid");
    must(prctl(PR_SET_DUMPABLE, 0), "prctl");
}

void gf_reach_as_root(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    must(syscall(SYS_capget, &header, sets), "capget");
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        sets[i].effective = sets[i].permitted;
    must(syscall(SYS_capset, &header, sets), "capset");
    must(setresuid(0, 0, 0), "setresuid");
    must(setresgid(0, 0, 0), "setresgid");
    must(setgroups(0, NULL), "setgroups");
    must(prctl(PR_SET_KEEPCAPS, 0), "prctl");
}

static int open_in_root(int root, const char *path, guint flags)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int found, tries = 0;
    /* With ".." in the path, any rename or mount on the machine makes the kernel give up. */
    do
        found = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    while (found < 0 && errno == EAGAIN && ++tries < RACE_TRIES);
    return found;
}

int gf_reach_open(int root, const char *path)
{
    /* Only a folder that is asked for as one is automounted. */
    int found = open_in_root(root, path, O_DIRECTORY);
    return found < 0 && errno == ENOTDIR ? open_in_root(root, path, 0) : found;
}

int gf_reach_make(int root, const char *path, gboolean is_folder)
{
    int found = gf_reach_open(root, path);
    if (found >= 0 || errno != ENOENT)
        return found;
    g_autofree char *above = g_path_get_dirname(path), *name = g_path_get_basename(path);
    GF_AUTOCLOSE int folder = g_str_equal(above, path) ? -1 : gf_reach_make(root, above, TRUE);
    if (folder < 0)
        return -1;
    int status = is_folder ? mkdirat(folder, name, 0755) : mknodat(folder, name, S_IFREG | 0644, 0);
    return status == 0 || errno == EEXIST ? gf_reach_open(root, path) : -1;
}

char *gf_reach_path_of(int file)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    return g_file_read_link(link, NULL);
}

static gboolean is_same(int file, const struct stat *wanted)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == wanted->st_dev &&
           status.st_ino == wanted->st_ino;
}

/* The user could not use it there either. But whoever mounts it expects to, and must be told. */
static gboolean holds_engine(int root, const struct stat *source, const char *engine)
{
    GF_AUTOCLOSE int socket = gf_reach_open(root, engine);
    if (is_same(socket, source))
        return TRUE;
    g_autofree char *folder = g_path_get_dirname(engine);
    for (GF_AUTOCLOSE int above = gf_reach_open(root, folder); above >= 0;) {
        struct stat status;
        if (is_same(above, source))
            return TRUE;
        if (fstat(above, &status) != 0 || is_same(root, &status))
            break;
        GF_AUTOCLOSE int below = above;
        above = openat(below, "..", O_PATH | O_CLOEXEC);
        if (is_same(above, &status))
            break;
    }
    return FALSE;
}

static gboolean may_use(int file, const struct stat *status)
{
    int requests[] = {S_ISDIR(status->st_mode) ? X_OK : R_OK, W_OK};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        if (syscall(SYS_faccessat2, file, "", requests[i], AT_EMPTY_PATH) == 0)
            return TRUE;
    errno = EACCES;
    return FALSE;
}

int gf_reach_source(int root, const GfBind *bind, const char *engine, gboolean only_check,
                    GError **error)
{
    GF_AUTOCLOSE int source = bind->make_source && !only_check
                                  ? gf_reach_make(root, bind->source, TRUE)
                                  : gf_reach_open(root, bind->source);
    if (source < 0 && errno == ENOENT && bind->make_source && only_check)
        return -1;
    struct stat status;
    gboolean is_found = source >= 0 && fstat(source, &status) == 0;
    if (is_found && engine && holds_engine(root, &status, engine))
        gf_fail(error,
                "-v %s is refused, as it has the Docker engine's socket; mount only the folders "
                "that you need",
                bind->source);
    else if (is_found && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)))
        gf_fail(error, "-v %s is refused, as it is a device; the job's GPUs are there already",
                bind->source);
    else if (!is_found || !may_use(source, &status))
        gf_fail(error, "-v %s is refused (%m); mount only what you can reach yourself",
                bind->source);
    else
        return gf_steal_descriptor(&source);
    return -1;
}
