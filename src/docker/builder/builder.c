#include "docker/builder/builder.h"

#include "docker/builder/buildah.h"
#include "docker/builder/dockerfile.h"
#include "docker/channel.h"
#include "host/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUARD STDIN_FILENO
#define CONTEXT GF_BUILD_SCRATCH "/context"
#define DOCKERFILE GF_BUILD_SCRATCH "/Dockerfile"
#define ARCHIVE GF_BUILD_SCRATCH "/image.tar"
#define RESULT GF_BUILD_SCRATCH "/result"
#define DOCKERFILE_LIMIT (1 << 20)
#define BLOCK_SIZE 65536
#define ID_PREFIX "sha256:"
/* Buildah would take these for its own. */
#define OWN_VARIABLES "^(PATH|HOME|TMPDIR|GO[A-Z]+|_.*|(LD|XDG|CONTAINERS|BUILDAH|STORAGE)_.*)$"

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_free)

/* Its root is the user. The network stays the node's, so that root has no power over it. */
static gboolean enter_namespace(GError **error)
{
    GF_AUTOCLOSE int namespace = -1;
    json_decref(gf_channel_receive(GUARD, &namespace));
    return (setns(namespace, CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0 &&
            setresgid(0, 0, 0) == 0 && setresuid(0, 0, 0) == 0) ||
           gf_fail_errno(error, "cannot enter the build's user namespace");
}

static gboolean unpack_context(int input, GError **error)
{
    if (mkdir(CONTEXT, 0755) != 0 || chdir(CONTEXT) != 0)
        return gf_fail_errno(error, "cannot make a folder for the build's context");
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_filter_all(archive);
    archive_read_support_format_tar(archive);
    const int flags = ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
                      ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                      ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS;
    struct archive_entry *entry;
    int status = archive_read_open_fd(archive, input, BLOCK_SIZE);
    /* A name beyond ASCII gets a warning, and keeps its bytes. A write that fails gets one too. */
    while (status == ARCHIVE_OK)
        if ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
            status == ARCHIVE_WARN)
            status = archive_read_extract(archive, entry, flags);
    return status == ARCHIVE_EOF ||
           gf_fail(error, "cannot unpack the build's context: %s", archive_error_string(archive));
}

static gboolean receive_archive(const char *id, GError **error)
{
    int received = -1;
    g_autoptr(json_t) answer =
        gf_channel_ask(GUARD, "save", json_pack("{s:s}", "id", id), &received, error);
    GF_AUTOCLOSE int input = received;
    if (!answer)
        return FALSE;
    g_autoptr(FILE) file = fopen(ARCHIVE, "we");
    char block[BLOCK_SIZE];
    ssize_t length = -1;
    while (file && (length = read(input, block, sizeof block)) > 0 &&
           fwrite(block, (size_t)length, 1, file) == 1)
        continue;
    return (length == 0 && fflush(file) == 0) ||
           gf_fail_errno(error, "cannot copy the image %s for the build", id);
}

/* In the cache an image is named for its id, so that no name that has moved finds the old one. */
static char *fetch_image(const char *name, G_GNUC_UNUSED gpointer data, GError **error)
{
    g_autoptr(json_t) found =
        gf_channel_ask(GUARD, "find", json_pack("{s:o}", "name", gf_json_text(name)), NULL, error);
    const char *id = gf_json_text_at(found, "id");
    if (!id)
        return NULL;
    g_autofree char *local = g_strconcat("localhost/image:", id + strlen(ID_PREFIX), NULL);
    g_autofree char *done =
        gf_buildah_ask((const char *[]){"buildah", "images", "--quiet", local, NULL}, NULL);
    if (!done && receive_archive(id, error)) {
        g_autofree char *own = gf_buildah_ask(
            (const char *[]){"buildah", "pull", "--quiet", ("docker-archive:" ARCHIVE), NULL},
            error);
        (void)unlink(ARCHIVE);
        done = own ? gf_buildah_ask((const char *[]){"buildah", "tag", own, local, NULL}, error)
                   : NULL;
    }
    return done ? g_steal_pointer(&local) : NULL;
}

static json_t *describe_platform(const char *asked)
{
    struct utsname system;
    uname(&system);
    const char *own = g_str_equal(system.machine, "x86_64")    ? "amd64"
                      : g_str_equal(system.machine, "aarch64") ? "arm64"
                                                               : system.machine;
    g_auto(GStrv) parts = g_strsplit(asked ? asked : "", "/", 3);
    const char *target = parts[0] && parts[1] ? parts[1] : own;
    return json_pack("{s:s, s:s, s:s+, s:s, s:s, s:s+}", "BUILDOS", "linux", "BUILDARCH", own,
                     "BUILDPLATFORM", "linux/", own, "TARGETOS", "linux", "TARGETARCH", target,
                     "TARGETPLATFORM", "linux/", target);
}

static gboolean write_dockerfile(const json_t *options, GError **error)
{
    const char *name = gf_json_text_at(options, "dockerfile");
    name = name && !g_str_equal(name, "Dockerfile")                             ? name
           : access("Dockerfile", F_OK) != 0 && access("dockerfile", F_OK) == 0 ? "dockerfile"
                                                                                : "Dockerfile";
    g_autofree char *path = g_build_filename(CONTEXT, name, NULL);
    g_autofree char *text = gf_file_read(path, DOCKERFILE_LIMIT, error);
    if (!text) {
        g_prefix_error(error, "cannot read %s in the build's context: ", name);
        return FALSE;
    }
    g_autoptr(json_t) known = describe_platform(gf_json_text_at(options, "platform"));
    g_autofree char *local = gf_dockerfile_localize(text, gf_json_text_at(options, "target"),
                                                    json_object_get(options, "buildargs"), known,
                                                    fetch_image, NULL, error);
    return local && g_file_set_contents_full(DOCKERFILE, local, -1, 0, 0600, error);
}

static void add_options(GPtrArray *words, char ***environment, const json_t *options)
{
    static const char *const passed[] = {"target", "platform"};
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        if (gf_json_text_at(options, passed[i]))
            g_ptr_array_add(
                words, g_strdup_printf("--%s=%s", passed[i], gf_json_text_at(options, passed[i])));
    if (json_is_true(json_object_get(options, "nocache")))
        g_ptr_array_add(words, g_strdup("--no-cache"));

    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(options, "labels"), name, value)
        if (json_is_string(value))
            g_ptr_array_add(words,
                            g_strdup_printf("--label=%s=%s", name, json_string_value(value)));
    /* Every user can read a command line, and these may be secrets. */
    json_object_foreach (json_object_get(options, "buildargs"), name, value) {
        const char *text = json_string_value(value);
        if (!text || !*name || strchr(name, '='))
            continue;
        gboolean is_hidden = !g_regex_match_simple(OWN_VARIABLES, name, G_REGEX_RAW, 0);
        if (is_hidden)
            *environment = g_environ_setenv(*environment, name, text, TRUE);
        g_ptr_array_add(words,
                        g_strconcat("--build-arg=", name, is_hidden ? NULL : "=", text, NULL));
    }
}

/* Returns the image's id. */
static char *build(const json_t *options, GError **error)
{
    static const char *const fixed[] = {
        "buildah",
        "build",
        "--format=docker",
        "--layers",
        "--force-rm",
        "--pull-never",
        "--identity-label=false",
        "--network=host",
        ("--file=" DOCKERFILE),
        ("--iidfile=" RESULT),
    };
    g_autoptr(GPtrArray) words = gf_strings_new();
    g_auto(GStrv) environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(words, g_strdup(fixed[i]));
    /* Docker takes no notice of a .containerignore. */
    g_ptr_array_add(words,
                    g_strconcat("--ignorefile=",
                                access(".dockerignore", F_OK) == 0 ? ".dockerignore" : "/dev/null",
                                NULL));
    add_options(words, &environment, options);
    g_ptr_array_add(words, g_strdup(CONTEXT));
    g_ptr_array_add(words, NULL);

    GPid pid = gf_buildah_start((const char *const *)words->pdata, environment, -1, error);
    int status = pid < 0 ? 0 : gf_buildah_wait(pid);
    if (status != 0)
        gf_fail(error, "the build has failed with status %d; its output says why", status);
    return pid < 0 || status != 0 ? NULL : gf_file_read(RESULT, BLOCK_SIZE, error);
}

static gboolean hand_over(const char *id, GError **error)
{
    g_autoptr(json_t) known =
        gf_channel_ask(GUARD, "keep", json_pack("{s:s}", "id", id), NULL, NULL);
    int ends[2];
    if (known || !g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return known != NULL;
    const char *const words[] = {"buildah", "push", "--quiet", id, "docker-archive:/dev/stdout",
                                 NULL};
    GPid pid = gf_buildah_start(words, NULL, ends[1], error);
    close(ends[1]);
    g_autoptr(json_t) kept = pid < 0 ? NULL : gf_channel_ask(GUARD, "keep", NULL, &ends[0], error);
    return kept != NULL;
}

static gboolean run(GError **error)
{
    if (!enter_namespace(error))
        return FALSE;
    GF_AUTOCLOSE int context = -1;
    g_autoptr(json_t) options = gf_channel_receive(GUARD, &context);
    if (!unpack_context(context, error))
        return FALSE;
    gf_close(&context);
    g_autofree char *id = gf_buildah_prepare(error) && write_dockerfile(options, error)
                              ? build(options, error)
                              : NULL;
    return id && hand_over(g_strstrip(id), error);
}

/*
 * Root's programs enter a container through its first process. That one therefore stays out of the
 * namespaces in which the user may mount, and only reaps.
 */
static void leave_first_process(void)
{
    pid_t child = fork();
    if (child == 0)
        return;
    for (pid_t ended = 0; ended != child && ended >= 0;)
        ended = wait(NULL);
    _exit(EXIT_SUCCESS);
}

gboolean gf_builder_run(GError **error)
{
    leave_first_process();
    g_autoptr(GError) failure = NULL;
    if (run(&failure))
        return TRUE;
    g_autoptr(json_t) last = json_pack("{s:s, s:{s:o}}", "verb", "fail", "about", "message",
                                       gf_json_text(failure->message));
    return gf_channel_send(GUARD, last, -1, error);
}
