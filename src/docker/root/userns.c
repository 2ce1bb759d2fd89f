#include "docker/root/userns.h"

#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/securebits.h>

/* With root's capabilities, so that a ban on unprivileged user namespaces does not apply. */
static G_NORETURN void hold_namespace(uid_t owner)
{
    if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
        setresgid(owner, owner, owner) == 0 && setresuid(owner, owner, owner) == 0 &&
        unshare(CLONE_NEWUSER) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        (void)raise(SIGSTOP);
    _exit(errno);
}

static gboolean tell(pid_t pid, const char *name, const char *text)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return gf_file_tell_kernel(path, text);
}

int gf_userns_make(const char *uids, const char *gids, uid_t owner, gboolean may_set_groups,
                   GError **error)
{
    pid_t pid = fork();
    if (pid == 0)
        hold_namespace(owner);
    int status = 0;
    gboolean is_held = pid > 0 && waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status);
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/user", pid);
    gboolean is_mapped = is_held && (may_set_groups || tell(pid, "setgroups", "deny")) &&
                         tell(pid, "uid_map", uids) && tell(pid, "gid_map", gids);
    int opened = is_mapped ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (pid > 0 && !is_held)
        errno = WEXITSTATUS(status);
    if (opened < 0)
        gf_fail(error, "the kernel makes no user namespace (%m)");
    if (is_held && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    return opened;
}

static int open_namespace(const GfUserMap *map, const GfCaller *caller, const char *more,
                          gint64 owner, GError **error)
{
    g_autoptr(GString) uids = g_string_append(gf_user_map_text(map, caller, GF_UIDS), more);
    g_autoptr(GString) gids = g_string_append(gf_user_map_text(map, caller, GF_GIDS), more);
    return gf_userns_make(uids->str, gids->str, (uid_t)owner, FALSE, error);
}

int gf_userns_open(const GfUserMap *map, const GfCaller *caller, GError **error)
{
    /* The kernel holds the processes of all a namespace's ids together to its maker's limit. */
    struct rlimit own;
    guint64 processes = G_MAXUINT64;
    getrlimit(RLIMIT_NPROC, &own);
    gf_caller_limit(caller, "nproc", &processes);
    setrlimit(RLIMIT_NPROC, &(struct rlimit){MIN(processes, own.rlim_max), own.rlim_max});
    int namespace = open_namespace(map, caller, "", gf_ids_owner(map->first), error);
    setrlimit(RLIMIT_NPROC, &own);
    return namespace;
}

int gf_userns_open_for_layers(const GfUserMap *map, const GfCaller *caller, GError **error)
{
    g_autofree char *roots = g_strdup_printf("%d 0 1\n", GF_ID_NODE_ROOTS);
    return open_namespace(map, caller, roots, 0, error);
}
