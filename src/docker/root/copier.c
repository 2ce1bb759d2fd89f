#include "docker/root/copier.h"

#include "abi/enter.h"
#include "base/path.h"
#include "base/text.h"
#include "docker/http.h"
#include "docker/path-status.h"
#include "docker/root/identity.h"
#include "docker/root/reach.h"
#include "fence/containers.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "ledger/user-maps.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/magic.h>

/* tar's status when a file changed as it was read. */
#define TAR_FILES_DIFFER 1

/* A path in the container: either a folder, or a name in one. */
typedef struct {
    int root, folder;
    const char *path;
    GfUserMap *map;
    GfIdentity identity;
    char *name; /* by which the archive knows it */
    struct stat status;
} Place;

static void place_clear(Place *place)
{
    gf_close(&place->root);
    gf_close(&place->folder);
    gf_user_map_free(place->map);
    gf_close(&place->identity.namespace);
    g_free(place->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

/*
 * The first process may have yet to join it. That can also have chosen another root, but the
 * owner's id can join no namespace except the user's own.
 */
static int open_namespace(int root)
{
    GF_AUTOCLOSE int file = gf_reach_open(root, GF_ENTER_USERS);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct statfs system;
    return fstatfs(file, &system) == 0 && system.f_type == NSFS_MAGIC
               ? open(path, O_RDONLY | O_CLOEXEC)
               : -1;
}

static gboolean open_root(const GfCopy *copy, Place *place, GError **error)
{
    GF_AUTOCLOSE int process = gf_container_open_process(copy->lease, copy->pid);
    *place = (Place){.root = openat(process, "root", O_PATH | O_CLOEXEC),
                     .folder = -1,
                     .path = copy->path,
                     .map = gf_user_maps_find(copy->lease->container)};
    gboolean is_mapped = place->map && place->map->kind == GF_USERS_MAPPED;
    place->identity =
        (GfIdentity){copy->lease->caller, place->map, is_mapped ? open_namespace(place->root) : -1};
    return (place->root >= 0 && (!is_mapped || place->identity.namespace >= 0)) ||
           gf_http_fail(error, GF_HTTP_CONFLICT, "the container has just stopped; try again");
}

/* As the user. A link at the end is followed only if `follows`, or the path goes on with / or /. */
static gboolean find(const char *path, gboolean follows, Place *place, GError **error)
{
    g_autofree char *clean = gf_path_clean(path);
    g_autofree char *above = g_path_get_dirname(clean);
    gboolean is_content = g_str_has_suffix(path, "/.") || g_str_equal(clean, "/");
    place->name = is_content ? g_strdup(".") : g_path_get_basename(clean);
    follows |= is_content || g_str_has_suffix(path, "/");

    place->folder = gf_reach_open(place->root, follows ? clean : above);
    gboolean is_found = place->folder >= 0 && fstatat(place->folder, follows ? "." : place->name,
                                                      &place->status, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_found && !follows && S_ISDIR(place->status.st_mode)) {
        gf_close(&place->folder);
        is_found = (place->folder = gf_reach_open(place->root, clean)) >= 0;
    }
    if (is_found)
        return TRUE;
    if (errno == ENOENT)
        return gf_http_fail(error, GF_HTTP_NOT_FOUND, "Could not find the file %s in the container",
                            path);
    return gf_refuse(
        error, "docker cp is refused for %s (%m); copy only what you can reach yourself", path);
}

static char *describe_link(const Place *place, const char *path)
{
    char target[PATH_MAX] = {0};
    if (readlinkat(place->folder, place->name, target, sizeof target - 1) < 0)
        return g_strdup("");
    g_autofree char *above = g_path_get_dirname(path);
    g_autofree char *base = g_canonicalize_filename(above, "/");
    g_autofree char *absolute = g_canonicalize_filename(target, base);
    GF_AUTOCLOSE int end = gf_reach_open(place->root, path);
    g_autofree char *resolved = gf_reach_path_of(end);
    return g_strdup(resolved ? resolved : absolute);
}

static void describe(gconstpointer data, json_t *answer, G_GNUC_UNUSED int *descriptor,
                     GError **error)
{
    Place place = *(const Place *)data;
    if (!find(place.path, FALSE, &place, error))
        return;
    g_autofree char *link = describe_link(&place, place.path);
    json_object_update_new(answer, gf_path_status(place.name, &place.status, link));
}

json_t *gf_copier_stat(const GfCopy *copy, GError **error)
{
    g_auto(Place) place;
    return open_root(copy, &place, error)
               ? gf_identity_run(&place.identity, describe, &place, NULL, error)
               : NULL;
}

gboolean gf_copier_join_cgroup(const GfLease *lease, GError **error)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    g_autoptr(GPtrArray) mounts = gf_cgroups_list_mounts();
    GF_FOREACH (const char, mount, mounts) {
        /* The service's own view of them is read-only. */
        g_autofree char *members =
            g_strconcat(GF_NODE_ROOT, mount, cgroup, "/" GF_CONTAINER_LEAF "/cgroup.procs", NULL);
        if (!gf_file_tell_kernel(members, "0") && errno != ENOENT)
            return gf_fail_errno(error, "cannot join the container's cgroup");
    }
    return TRUE;
}

static GPtrArray *list_tar_words(const Place *place, gboolean inwards)
{
    GPtrArray *words =
        gf_text_words(inwards ? "tar --extract --file=- --read-full-records --preserve-permissions "
                                "--no-same-owner --no-overwrite-dir --warning=none"
                              : "tar --create --file=- --numeric-owner --no-unquote --warning=none",
                      " ");
    if (!inwards && S_ISDIR(place->status.st_mode)) {
        GString *rule = g_string_new("--transform=s/^\\./");
        for (const char *at = place->name; *at; at++)
            g_string_append_printf(rule, "%s%c", strchr("\\&", *at) ? "\\" : "", *at);
        g_ptr_array_add(words, g_string_free(g_string_append(rule, "/S"), FALSE));
        g_ptr_array_add(words, g_strdup("."));
    } else if (!inwards) {
        g_ptr_array_add(words, g_strconcat("--add-file=", place->name, NULL));
    }
    g_ptr_array_add(words, NULL);
    return words;
}

static gboolean run_tar(const GfCopy *copy, gboolean inwards, int stream, GError **error)
{
    g_auto(Place) place;
    if (!open_root(copy, &place, error) || !gf_copier_join_cgroup(copy->lease, error))
        return FALSE;
    gf_identity_take(&place.identity);
    if (!find(copy->path, inwards, &place, error))
        return FALSE;
    if (fchdir(place.folder) != 0)
        return gf_fail_errno(error, "%s", copy->path);

    umask(0022);
    g_autoptr(GPtrArray) words = list_tar_words(&place, inwards);
    const char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
    GPid pid;
    int status;
    if (!g_spawn_async_with_pipes_and_fds(NULL, (const char **)words->pdata, environment,
                                          G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
                                          NULL, NULL, inwards ? stream : -1, inwards ? -1 : stream,
                                          -1, NULL, NULL, 0, &pid, NULL, NULL, NULL, error))
        return FALSE;
    close(stream);
    return (waitpid(pid, &status, 0) == pid && WIFEXITED(status) &&
            WEXITSTATUS(status) <= TAR_FILES_DIFFER) ||
           gf_fail(error, "tar failed");
}

int gf_copier_start(const GfCopy *copy, gboolean inwards, int stream, GError **error)
{
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    GF_AUTOCLOSE int complaints = ends[0], writing = ends[1];
    if (pid == 0) {
        (void)signal(SIGCHLD, SIG_DFL);
        dup2(writing, STDERR_FILENO);
        gf_close(&complaints);
        g_autoptr(GError) failure = NULL;
        if (!run_tar(copy, inwards, stream, &failure))
            g_printerr("%s\n", failure->message);
        _exit(EXIT_SUCCESS);
    }
    if (pid > 0)
        return gf_steal_descriptor(&complaints);
    gf_fail_errno(error, "cannot start the copy");
    return -1;
}
