#include "docker/builder/buildah.h"

#include "docker/builder/builder.h"
#include "host/command.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOME GF_BUILD_SCRATCH "/home"
#define SETTINGS HOME "/.config/containers"
#define STATE "/run/buildah"
#define EXIT_BY_SIGNAL 128

static gboolean write_settings(GError **error)
{
    static const struct {
        const char *path, *text;
    } files[] = {
        /* Every image comes from the guard. */
        {SETTINGS "/policy.json", "{\"default\": [{\"type\": \"insecureAcceptAnything\"}]}"},
        {SETTINGS "/storage.conf", "[storage]\ndriver = \"overlay\"\nrunroot = \"" STATE "/run\"\n"
                                   "graphroot = \"" GF_BUILD_CACHE "/store\"\n"},
    };
    if (g_mkdir_with_parents(SETTINGS, 0700) != 0 || g_mkdir_with_parents(STATE, 0700) != 0)
        return gf_fail_errno(error, "cannot make the build's folders");
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (!g_file_set_contents_full(files[i].path, files[i].text, -1, 0, 0600, error))
            return FALSE;
    return TRUE;
}

gboolean gf_buildah_prepare(GError **error)
{
    static const char *const variables[][2] = {
        {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
        {"HOME", HOME},
        {"TMPDIR", GF_BUILD_SCRATCH},
        {"XDG_RUNTIME_DIR", STATE},
        {"CONTAINERS_STORAGE_CONF", SETTINGS "/storage.conf"},
        {"BUILDAH_ISOLATION", "chroot"},
        /* In here, Buildah 1.39 fails halfway through its pivot_root(). */
        {"BUILDAH_NOPIVOT", "true"},
        /* Or it would make a user namespace of its own, from /etc/subuid. */
        {"_CONTAINERS_USERNS_CONFIGURED", "done"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_setenv(variables[i][0], variables[i][1], TRUE);
    g_autofree char *program = g_find_program_in_path("buildah");
    if (!program)
        return gf_fail(error, "docker build needs Buildah; ask the administrators to install it");
    if (!write_settings(error))
        return FALSE;

    /* Each build shares this lock until it ends. */
    int lock = open(GF_BUILD_CACHE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        g_free(gf_buildah_ask((const char *[]){"buildah", "rm", "--all", NULL}, NULL));
    return flock(lock, LOCK_SH) == 0 || gf_fail_errno(error, "cannot lock the build cache");
}

GPid gf_buildah_start(const char *const *words, char **environment, int output, GError **error)
{
    GPid pid = -1;
    g_spawn_async_with_fds(NULL, (char **)words, environment,
                           G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, -1,
                           output, -1, error);
    return pid;
}

int gf_buildah_wait(GPid pid)
{
    GF_AUTOCLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd ends[] = {{.fd = process, .events = POLLIN}, {.fd = STDIN_FILENO}};
    int status;
    if (process < 0 || TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1)) < 0 ||
        ends[1].revents || waitpid(pid, &status, 0) != pid)
        _exit(EXIT_FAILURE);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_BY_SIGNAL + WTERMSIG(status);
}

char *gf_buildah_ask(const char *const *words, GError **error)
{
    char *output = gf_command_output(words, NULL, error);
    return output ? g_strstrip(output) : NULL;
}
