/* `docker build`: stands between the client and the builder, which the user may be steering. */
#include "base/text.h"
#include "docker/channel.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/build-container.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/images/registry.h"
#include "docker/proxy/messages.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* How much of a quiet build's output is kept, to be shown if it fails. */
#define HELD_LIMIT (1 << 20)
#define LONGEST_CHARACTER 4
#define ID_PREFIX "sha256:"
#define DOCKER_HUB "^(\\w+://)?((index|registry-1)\\.)?docker\\.io(/|$)"

typedef struct {
    GfCall *call;
    GfMessages messages;
    GfBuildContainer *container;
    gboolean is_quiet;
    GString *output; /* that the client has not had yet */
    char *result;    /* the image's id */
} Build;

static void build_clear(Build *build)
{
    gf_build_container_free(build->container);
    g_string_free(build->output, TRUE);
    g_free(build->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

static gboolean is_set(const GfCall *call, const char *parameter)
{
    const char *text = gf_call_parameter(call, parameter);
    return text && !gf_text_list_has("0,no,false,none", text);
}

/* Takes the message. */
static gboolean tell(Build *build, json_t *message)
{
    g_autoptr(json_t) taken = message;
    return gf_messages_send(taken, &build->messages);
}

static gboolean tell_progress(const json_t *message, gpointer data)
{
    Build *build = data;
    return build->is_quiet || tell(build, json_deep_copy(message));
}

static void tell_output(Build *build, gsize length)
{
    g_autofree char *text = g_utf8_make_valid(build->output->str, (gssize)length);
    g_string_erase(build->output, 0, (gssize)length);
    if (*text)
        tell(build, json_pack("{s:s}", "stream", text));
}

/* Passes on what the builder has written so far, but for a character that is not whole yet. */
static void relay_output(Build *build)
{
    GString *output = build->output;
    struct pollfd source = {.fd = build->container->output, .events = POLLIN};
    char block[BUFSIZ];
    ssize_t length = 1;
    for (gsize total = 0; total < HELD_LIMIT && poll(&source, 1, 0) > 0 &&
                          (length = read(source.fd, block, sizeof block)) > 0;
         total += (gsize)length)
        g_string_append_len(output, block, length);
    if (length <= 0)
        gf_close(&build->container->output);

    const char *end = output->str + output->len, *last = g_utf8_find_prev_char(output->str, end);
    gboolean is_cut = last && end - last < MIN(g_utf8_next_char(last) - last, LONGEST_CHARACTER);
    if (!build->is_quiet)
        tell_output(build, is_cut ? (gsize)(last - output->str) : output->len);
    else if (output->len > HELD_LIMIT)
        g_string_erase(output, 0, (gssize)(output->len - HELD_LIMIT));
}

static char *registry_of(const char *address)
{
    const char *scheme = strstr(address, "://");
    const char *host = scheme ? scheme + strlen("://") : address;
    return g_regex_match_simple(DOCKER_HUB, address, G_REGEX_RAW, 0)
               ? g_strdup(GF_HUB)
               : g_strndup(host, strcspn(host, "/"));
}

/* The client sends all of its logins. The builder gets none, and a registry only its own. */
static char *find_login(const GfCall *call, const char *image)
{
    g_autoptr(json_t) logins =
        gf_registry_read_login(gf_http_header(call->client, "X-Registry-Config"));
    const char *address;
    g_autofree char *name = gf_image_name_parse(image, NULL, NULL);
    g_autofree char *whole = name ? gf_image_name_in_full(name) : NULL;
    g_autofree char *wanted = whole ? registry_of(whole) : NULL;
    const json_t *login;
    json_object_foreach (logins, address, login) {
        g_autofree char *registry = registry_of(address), *json = json_dumps(login, JSON_COMPACT);
        if (json && g_strcmp0(registry, wanted) == 0)
            return g_base64_encode((const guchar *)json, strlen(json));
    }
    return NULL;
}

static json_t *find_image(Build *build, const char *name, GError **error)
{
    GfCall *call = build->call;
    g_autoptr(json_t) image = is_set(call, "pull") ? NULL : gf_images_resolve(call, name, NULL);
    g_autofree char *login = image ? NULL : find_login(call, name);
    if (!image && gf_images_pull(call, name, gf_call_parameter(call, "platform"), login,
                                 tell_progress, build, error))
        image = gf_images_resolve(call, name, error);
    if (!image) {
        g_prefix_error(error, "cannot get the image \"%s\": ", name);
        return NULL;
    }
    const char *id = gf_json_text_at(image, "Id");
    g_string_append_printf(build->output, "%s is image %.12s\n", name, id + strlen(ID_PREFIX));
    relay_output(build);
    return json_pack("{s:s}", "id", id);
}

static gboolean make_stream(const Build *build, const json_t *message, int *own, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return gf_fail_errno(error, "cannot make a socket for the build");
    GF_AUTOCLOSE int other = ends[1];
    *own = ends[0];
    return gf_channel_send(build->container->channel, message, other, error);
}

static gboolean save_image(Build *build, const char *id, GError **error)
{
    g_autoptr(json_t) image = gf_images_resolve(build->call, id, error), answer = json_object();
    GF_AUTOCLOSE int stream = -1;
    return image && make_stream(build, answer, &stream, error) &&
           gf_images_save(build->call, gf_json_text_at(image, "Id"), stream, error);
}

/* Without an `archive`, the builder is told if the user does not have that image. */
static gboolean keep_image(Build *build, const char *id, int archive, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    size_t at;
    const json_t *tag;
    json_array_foreach (json_object_get(build->call->query, "t"), at, tag)
        g_strv_builder_add(builder, json_string_value(tag));
    g_auto(GStrv) names = g_strv_builder_end(builder);
    if (archive >= 0) {
        build->result = gf_images_load(build->call, archive, (const char *const *)names, error);
        return build->result != NULL;
    }

    g_autoptr(json_t) image = gf_images_resolve(build->call, id, NULL);
    g_autoptr(json_t) answer = json_pack("{s:s}", "error", "no such image");
    if (!image)
        return gf_channel_send(build->container->channel, answer, -1, error);
    for (char **name = names; *name; name++)
        if (!gf_images_tag(build->call, gf_json_text_at(image, "Id"), *name, error))
            return FALSE;
    build->result = g_strdup(gf_json_text_at(image, "Id"));
    return TRUE;
}

static const char *text_about(const json_t *question, const char *key)
{
    const char *text = gf_json_text_at(json_object_get(question, "about"), key);
    return text ? text : "";
}

static gboolean explain_end(const Build *build, GError **error)
{
    g_autofree char *stop = gf_disk_explain_stop(build->call, build->container->id, 0);
    return gf_fail(error, stop
                              ? "the build was stopped, as it wrote past your limit in Docker on "
                                "this node; make room with docker builder prune and docker rmi"
                              : "the build was killed, as when its job ends or runs out of memory");
}

static gboolean answer_builder(Build *build, GError **error)
{
    GF_AUTOCLOSE int received = -1;
    g_autoptr(json_t) question = gf_channel_receive(build->container->channel, &received);
    const char *verb = gf_json_text_at(question, "verb");
    if (g_strcmp0(verb, "save") == 0)
        return save_image(build, text_about(question, "id"), error);
    if (g_strcmp0(verb, "keep") == 0)
        return keep_image(build, text_about(question, "id"), received, error);
    if (g_strcmp0(verb, "fail") == 0)
        return gf_fail(error, "%s", text_about(question, "message"));
    if (g_strcmp0(verb, "find") != 0)
        return explain_end(build, error);
    g_autoptr(json_t) found = find_image(build, text_about(question, "name"), error);
    return found && gf_channel_send(build->container->channel, found, -1, error);
}

static gboolean attend(Build *build, GError **error)
{
    while (!build->result) {
        struct pollfd ends[] = {{.fd = gf_http_socket(build->call->client)},
                                {.fd = build->container->channel, .events = POLLIN},
                                {.fd = build->container->output, .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1)) < 0 || ends[0].revents)
            return gf_fail(error, "the client has gone");
        relay_output(build);
        if (ends[1].revents && !answer_builder(build, error))
            return FALSE;
    }
    return TRUE;
}

static json_t *read_options(const GfCall *call, GError **error)
{
    size_t at;
    const json_t *tag;
    json_array_foreach (json_object_get(call->query, "t"), at, tag) {
        g_autofree char *name = gf_image_name_parse(json_string_value(tag), NULL, error);
        if (name && !gf_image_name_is_tag(name))
            gf_http_fail(error, GF_HTTP_BAD_REQUEST, "-t %s is refused; give no digest", name);
        if (!name || !gf_image_name_is_tag(name))
            return NULL;
    }
    g_autoptr(json_t) options =
        json_pack("{s:s*, s:s*, s:s*, s:b}", "dockerfile", gf_call_parameter(call, "dockerfile"),
                  "target", gf_call_parameter(call, "target"), "platform",
                  gf_call_parameter(call, "platform"), "nocache", is_set(call, "nocache"));
    static const char *const maps[] = {"buildargs", "labels"};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
        const char *text = gf_call_parameter(call, maps[i]);
        if (text &&
            json_object_set_new(options, maps[i], json_loads(text, JSON_DECODE_ANY, NULL))) {
            gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the build's %s are malformed", maps[i]);
            return NULL;
        }
    }
    return g_steal_pointer(&options);
}

/* All of it is read, even once the builder has given up, so that the client hears why. */
static gboolean send_context(Build *build, const json_t *options, GError **error)
{
    GF_AUTOCLOSE int stream = -1;
    gboolean is_wanted = make_stream(build, options, &stream, NULL);
    const GString *part;
    while ((part = gf_http_read_part(build->call->client, error)) && part->len > 0)
        is_wanted = is_wanted && gf_http_send(stream, part->str, part->len);
    return part != NULL;
}

/* In the engine's words, for which clients look. */
static void tell_success(Build *build)
{
    if (build->is_quiet) {
        tell(build, json_pack("{s:s+}", "stream", build->result, "\n"));
        return;
    }
    tell(build, json_pack("{s:{s:s}}", "aux", "ID", build->result));
    tell(build,
         json_pack("{s:o}", "stream",
                   json_sprintf("Successfully built %.12s\n", build->result + strlen(ID_PREFIX))));
    size_t at;
    const json_t *tag;
    json_array_foreach (json_object_get(build->call->query, "t"), at, tag)
        tell(build,
             json_pack("{s:s++}", "stream", "Successfully tagged ", json_string_value(tag), "\n"));
}

gboolean gf_serve_build(GfCall *call, GError **error)
{
    g_auto(Build) build = {call, {call, FALSE}, NULL, is_set(call, "q"), g_string_new(NULL), NULL};
    g_autoptr(json_t) options = read_options(call, error);
    if (!options || !gf_disk_check(call, "docker build", 0, error) ||
        !(build.container = gf_build_container_start(call, error)) ||
        !send_context(&build, options, error))
        return FALSE;

    /* From here on, clients expect a failure as the stream's last message. */
    gf_messages_begin(&build.messages);
    gboolean is_built = attend(&build, error);
    relay_output(&build);
    g_clear_pointer(&build.container, gf_build_container_free);
    if (!is_built || !build.is_quiet)
        tell_output(&build, build.output->len);
    if (is_built)
        tell_success(&build);
    else
        gf_replace(&(*error)->message, gf_owner_hide(call->owner, (*error)->message));
    return gf_messages_end(&build.messages, is_built, error);
}

/* The cache goes whole, unless a build is using it. */
gboolean gf_serve_build_prune(GfCall *call, G_GNUC_UNUSED GError **error)
{
    g_autofree char *volume = gf_owner_name(call->owner, GF_BUILD_VOLUME);
    g_autoptr(json_t) removed =
        gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/volumes/%s", volume);
    return gf_call_answer(call, GF_HTTP_OK,
                          json_pack("{s:[s*], s:i}", "CachesDeleted",
                                    removed ? GF_BUILD_VOLUME : NULL, "SpaceReclaimed", 0));
}
