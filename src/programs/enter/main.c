/*
 * gpufence-enter [OPTION] FOLDER PROGRAM...: the first thing to run in a container, once its mounts
 * are there. It is static, as the image may have no C library, and has no power on the node.
 *
 *   --user UID GID CAPABILITIES   joins the container's user namespace, as the id that owns it, and
 *                                 becomes that user there. Root keeps the capabilities of that mask
 *   --caller NOTE                 stays the caller, in an image that was made for another user
 */
#include "abi/enter.h"

#include "abi/architecture.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

/* As Docker and shells have them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128
/* Marks the system calls of x86-64's x32 programs. */
#define X32_BIT 0x40000000U

/* The engine's filter has been opened for our one call. */
static bool forbid_setns(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GF_ARCHITECTURE, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~X32_BIT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setns, 2, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GF_SETNS_32, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
}

/* Returns in a child. This process passes signals on to that, and ends as that does. */
static bool stay_outside(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = fork();
    if (child <= 0) {
        /* Or tini, which many images start with, warns that it is not the first process. */
        setenv("TINI_SUBREAPER", "1", 0);
        return child == 0 && sigprocmask(SIG_SETMASK, &before, NULL) == 0;
    }
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (siginfo_t signal;;) {
        /* What the terminal sends, the child has had too. */
        if (sigwaitinfo(&all, &signal) > 0 && signal.si_code == SI_USER)
            kill(child, signal.si_signo);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == child)
                _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
    }
}

static bool become(uid_t uid, gid_t gid, __u32 capabilities)
{
    /* The runtime has given these to the id that we leave, and programs reopen /dev/stdout. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        (void)fchmod(stream, 0666);
    if (getpid() == 1 && access(GF_ENTER_OUTSIDE, F_OK) == 0 && !stay_outside())
        return false;
    int users = open(GF_ENTER_USERS, O_RDONLY | O_CLOEXEC);
    if (users < 0 || setns(users, CLONE_NEWUSER) != 0 || !forbid_setns())
        return false;
    for (int each = 0; prctl(PR_CAPBSET_READ, each) >= 0; each++)
        if ((each >= 32 || !(capabilities & 1U << each)) && prctl(PR_CAPBSET_DROP, each) != 0)
            return false;
    __u32 held = uid == 0 ? capabilities : 0;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{held, held, 0}};
    return setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
           syscall(SYS_capset, &header, sets) == 0;
}

static void take_images_home(void)
{
    const char *home = getenv("HOME");
    if (!home || strcmp(home, GF_ENTER_NO_HOME) != 0)
        return;
    struct stat status;
    bool is_plain = stat("/etc/passwd", &status) == 0 && S_ISREG(status.st_mode);
    FILE *users = is_plain ? fopen("/etc/passwd", "re") : NULL;
    const struct passwd *user = NULL;
    while (users && (user = fgetpwent(users)) && user->pw_uid != getuid())
        continue;
    setenv("HOME", user && user->pw_dir && *user->pw_dir ? user->pw_dir : "/", 1);
    if (users)
        (void)fclose(users);
}

static void stay_caller(const char *note)
{
    const char *home = getenv("HOME");
    if (!home || access(home, W_OK) != 0)
        setenv("HOME", GF_ENTER_HOME, 1);
    if (*note)
        (void)fprintf(stderr, "gpufence: %s\n", note);
}

static void make_folders(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    mkdir(path, 0755);
}

static __u32 number(const char *text)
{
    return (__u32)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    char **words = argv + 1;
    if (argc > 4 && strcmp(words[0], "--user") == 0) {
        if (!become(number(words[1]), number(words[2]), number(words[3]))) {
            (void)fprintf(stderr, "gpufence: cannot become the image's user (%m); give --user "
                                  "$(id -u):$(id -g), and tell the administrators\n");
            return EXIT_CANNOT_RUN;
        }
        take_images_home();
        words += 4;
    } else if (argc > 2 && strcmp(words[0], "--caller") == 0) {
        stay_caller(words[1]);
        words += 2;
    }
    if (argv + argc - words < 2) {
        (void)fputs("usage: gpufence-enter FOLDER PROGRAM...; gpufence-runtime runs this\n",
                    stderr);
        return EXIT_CANNOT_RUN;
    }
    if (access(words[0], F_OK) != 0)
        make_folders(words[0]);
    if (chdir(words[0]) != 0) {
        (void)fprintf(stderr, "gpufence: cannot enter %s (%m); choose a folder of yours with -w\n",
                      words[0]);
        return EXIT_CANNOT_RUN;
    }
    execvp(words[1], words + 1);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    (void)fprintf(stderr, "gpufence: cannot run %s in the container: %m\n", words[1]);
    return status;
}
