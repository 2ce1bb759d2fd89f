#include "docker/proxy/images/registry.h"

#include "base/text.h"
#include "docker/channel.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/registry-settings.h"
#include "docker/proxy/schema.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUFFER_SIZE (128 << 10)
#define LARGEST_MANIFEST (4 << 20)
#define LONGEST_LINE 4096
#define SHORT_ID 12

struct GfRegistry {
    GfRegistryTask task;
    int stream, messages, client;
    GString *line; /* of the messages, so far */
    char *last_line;
    gssize waiting; /* of the output, in the buffer */
    char buffer[BUFFER_SIZE];
};

json_t *gf_registry_read_login(const char *header)
{
    /* Clients differ in their alphabet and padding. */
    g_autofree char *text = g_strconcat(header ? header : "", "===", NULL);
    gsize length;
    g_autofree guchar *bytes =
        g_base64_decode(g_strdelimit(g_strdelimit(text, "-", '+'), "_", '/'), &length);
    g_autoptr(json_t) sent = json_loadb((char *)bytes, length, JSON_DISABLE_EOF_CHECK, NULL);
    json_t *login = json_object(), *value;
    const char *key;
    json_object_foreach (sent, key, value) {
        g_autofree char *lower = g_ascii_strdown(key, -1);
        json_object_set(login, lower, value);
    }
    return login;
}

static const char *text_or_empty(const json_t *object, const char *key)
{
    const char *text = gf_json_text_at(object, key);
    return text ? text : "";
}

/* In the form of containers-auth.json(5). */
static char *write_logins(const char *host, const json_t *login)
{
    const char *user = text_or_empty(login, "username"),
               *token = text_or_empty(login, "identitytoken");
    g_autofree char *pair = g_strconcat(user, ":", text_or_empty(login, "password"), NULL);
    g_autofree char *encoded = *user || *token ? g_base64_encode((guchar *)pair, strlen(pair))
                                               : g_strdup(text_or_empty(login, "auth"));
    g_autoptr(json_t) file =
        json_pack("{s:{s:{s:s, s:s}}}", "auths", host, "auth", encoded, "identitytoken", token);
    return *encoded ? json_dumps(file, JSON_COMPACT) : g_strdup("{\"auths\":{}}");
}

static void send_task(const GfRegistry *registry, const json_t *info)
{
    const GfRegistryTask *task = &registry->task;
    gboolean logs_in = g_str_equal(task->verb, "login");
    g_autofree char *name = logs_in ? g_strdup(task->name) : gf_image_name_in_full(task->name);
    g_autofree char *host = g_strndup(name, strcspn(name, "/"));
    g_autofree char *logins = write_logins(host, logs_in ? NULL : task->login);
    g_autofree char *registries =
        gf_registry_settings_write(info, host, !logs_in && !g_str_equal(task->verb, "push"));
    const char *const fields[] = {
        task->verb,
        name,
        task->platform ? task->platform[0] : "",
        task->platform ? task->platform[1] : "",
        task->platform ? task->platform[2] : "",
        logins,
        registries,
        text_or_empty(info, "HttpProxy"),
        text_or_empty(info, "HttpsProxy"),
        text_or_empty(info, "NoProxy"),
        text_or_empty(task->login, "username"),
        text_or_empty(task->login, "password"),
    };
    /* If this fails, its messages say why. */
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        gf_http_send(registry->stream, fields[i], strlen(fields[i]) + 1);
}

GfRegistry *gf_registry_start(const GfCall *call, const GfRegistryTask *task, GError **error)
{
    g_autoptr(json_t) info = gf_engine_ask(&call->engine, "GET", NULL, error, "/info");
    struct ucred peer = {0};
    int ends[2], client = gf_http_socket(call->client);
    if (!info)
        return NULL;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        gf_fail_errno(error, "cannot reach the registry");
        return NULL;
    }
    GF_AUTOCLOSE int own = ends[0], theirs = ends[1];
    int messages = theirs;
    g_autoptr(json_t) answer = gf_channel_ask(
        call->engine.broker, "registry", json_pack("{s:i}", "pid", peer.pid), &messages, error);
    gf_close(&theirs);
    if (!answer)
        return NULL;
    GfRegistry *registry = g_new0(GfRegistry, 1);
    registry->task = *task;
    registry->stream = gf_steal_descriptor(&own);
    registry->messages = messages;
    registry->client = client;
    registry->line = g_string_new(NULL);
    send_task(registry, info);
    return registry;
}

void gf_registry_free(GfRegistry *registry)
{
    if (!registry)
        return;
    gf_close(&registry->stream);
    gf_close(&registry->messages);
    g_string_free(registry->line, TRUE);
    g_free(registry->last_line);
    g_free(registry);
}

int gf_registry_input(const GfRegistry *registry)
{
    return registry->stream;
}

static void take_line(GfRegistry *registry, const char *line)
{
    static const char copying[] = "Copying blob sha256:";
    gf_replace(&registry->last_line, g_strdup(line));
    if (!registry->task.progress || !gf_matches("Copying blob sha256:[0-9a-f]{64}", line))
        return;
    g_autoptr(json_t) message =
        json_pack("{s:s, s:{}, s:s#}", "status",
                  g_str_equal(registry->task.verb, "push") ? "Pushing" : "Downloading",
                  "progressDetail", "id", line + strlen(copying), SHORT_ID);
    registry->task.progress(message, registry->task.data);
}

static void read_messages(GfRegistry *registry)
{
    char text[LONGEST_LINE];
    ssize_t length = read(registry->messages, text, sizeof text);
    if (length <= 0)
        gf_close(&registry->messages);
    for (ssize_t i = 0; i < length; i++) {
        if (text[i] == '\n' && registry->line->len > 0) {
            take_line(registry, registry->line->str);
            g_string_truncate(registry->line, 0);
        } else if (text[i] != '\n' && registry->line->len < LONGEST_LINE) {
            g_string_append_c(registry->line, text[i]);
        }
    }
}

/* Skopeo's last words are in the form: time="..." level=fatal msg="..." */
static gboolean explain_failure(const GfRegistry *registry, GError **error)
{
    const char *line = registry->last_line ? registry->last_line : "";
    const char *quoted = strstr(line, " msg=\"");
    g_autofree char *cause =
        quoted && g_str_has_suffix(line, "\"") ? g_strcompress(strchr(quoted, '"') + 1) : NULL;
    if (cause && *cause)
        cause[strlen(cause) - 1] = '\0';
    if (!cause)
        cause = g_strdup(!*line || g_str_has_prefix(line, "Copying ") ? "it was killed" : line);

    gboolean is_denied = gf_matches("(?is).*(unauthorized|authentication required|denied:|"
                                    "invalid username|access to the resource is denied).*",
                                    cause);
    gboolean is_missing = gf_matches("(?is).*((manifest|name) unknown|\\b404\\b|"
                                     "no image found in).*",
                                     cause);
    if (g_str_equal(registry->task.verb, "login"))
        return gf_http_fail(error, is_denied ? GF_HTTP_UNAUTHORIZED : GF_HTTP_BAD_GATEWAY,
                            "the login at %s failed: %s", registry->task.name, cause);
    return gf_http_fail(error, is_denied || is_missing ? GF_HTTP_NOT_FOUND : GF_HTTP_BAD_GATEWAY,
                        "%s %s%s: %s",
                        g_str_equal(registry->task.verb, "push") ? "cannot push" : "cannot pull",
                        registry->task.name,
                        is_denied ? ": the repository does not exist or may require 'docker login'"
                        : is_missing ? ": not found"
                                     : "",
                        cause);
}

/* Fills the buffer, unless it has output already. Returns its length; 0 after a success, or -1. */
static gssize fill(GfRegistry *registry, GError **error)
{
    while (registry->waiting == 0 && (registry->stream >= 0 || registry->messages >= 0)) {
        struct pollfd ends[] = {{.fd = registry->client},
                                {.fd = registry->messages, .events = POLLIN},
                                {.fd = registry->stream, .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1)) < 0 || ends[0].revents) {
            gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the client has gone");
            return -1;
        }
        if (ends[1].revents) {
            read_messages(registry);
            continue;
        }
        ssize_t length = read(registry->stream, registry->buffer, BUFFER_SIZE);
        if (length <= 0)
            gf_close(&registry->stream);
        registry->waiting = MAX(length, 0);
    }
    if (registry->waiting > 0 || g_strcmp0(registry->last_line, "done") == 0)
        return registry->waiting;
    explain_failure(registry, error);
    return -1;
}

gboolean gf_registry_await(GfRegistry *registry, GError **error)
{
    return fill(registry, error) >= 0;
}

static gssize read_output(gpointer data, const void **part, GError **error)
{
    GfRegistry *registry = data;
    gssize length = fill(registry, error);
    registry->waiting = 0;
    *part = registry->buffer;
    return length;
}

GfByteSource gf_registry_output(GfRegistry *registry)
{
    return (GfByteSource){read_output, registry};
}

GString *gf_registry_finish(GfRegistry *registry, GError **error)
{
    shutdown(registry->stream, SHUT_WR);
    g_autoptr(GString) output = g_string_new(NULL);
    while (output->len <= LARGEST_MANIFEST) {
        const void *part;
        gssize length = read_output(registry, &part, error);
        if (length <= 0)
            return length == 0 ? g_steal_pointer(&output) : NULL;
        g_string_append_len(output, part, length);
    }
    gf_http_fail(error, GF_HTTP_BAD_GATEWAY, "the registry's manifest is over %d MiB",
                 LARGEST_MANIFEST >> 20);
    return NULL;
}
