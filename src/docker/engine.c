#include "docker/engine.h"

#include "docker/channel.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ANSWER_LIMIT (64 << 20)
/* Root works for all users, and one can hold the engine's lock on a container for ever. */
#define ROOTS_PATIENCE_SECONDS 20

int gf_engine_connect(const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    GF_AUTOCLOSE int engine = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (engine >= 0 && connect(engine, (struct sockaddr *)&address, sizeof address) == 0)
        return gf_steal_descriptor(&engine);
    gf_http_fail(error, GF_HTTP_BAD_GATEWAY,
                 "the Docker engine on this node is not running (%s: %m); tell the administrators",
                 path);
    return -1;
}

static int open_connection(const GfEngine *engine, GError **error)
{
    if (engine->socket)
        return gf_engine_connect(engine->socket, error);
    int connection = -1;
    json_decref(gf_channel_ask(engine->broker, "engine", NULL, &connection, error));
    return connection;
}

GfHttp *gf_engine_begin(const GfEngine *engine, const char *method, const char *target,
                        const char *headers, const json_t *body, GError **error)
{
    int connection = open_connection(engine, error);
    if (connection < 0)
        return NULL;
    g_autoptr(GString) request = g_string_new(NULL);
    g_string_printf(request, "%s %s HTTP/1.1\r\nHost: docker\r\n%s", method, target, headers);
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    if (text)
        g_string_append_printf(request, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
                               strlen(text));
    g_string_append_printf(request, "\r\n%s", text ? text : "");
    /* If this fails, reading the answer says why. */
    gf_http_send(connection, request->str, request->len);
    return gf_http_from_engine(connection, engine->watched);
}

json_t *gf_engine_read(GfHttp *answer, GError **error)
{
    g_autoptr(GString) body = gf_http_read_body(answer, ANSWER_LIMIT, error);
    if (!body)
        return NULL;
    json_t *parsed = json_loadb(body->str, body->len, JSON_ALLOW_NUL, NULL);
    g_autoptr(json_t) value = body->len > 0 ? parsed : json_null();
    const char *message = gf_json_text_at(value, "message");
    if (gf_http_status(answer) >= GF_HTTP_BAD_REQUEST)
        gf_http_fail(error, gf_http_status(answer), "%s", message ? message : "the engine refused");
    else if (!value)
        gf_http_fail(error, GF_HTTP_BAD_GATEWAY, "the Docker engine's answer is not JSON");
    else
        return g_steal_pointer(&value);
    return NULL;
}

json_t *gf_engine_ask(const GfEngine *engine, const char *method, const json_t *body,
                      GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *target = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GfHttp) answer = gf_engine_begin(engine, method, target, "", body, error);
    if (answer && engine->socket)
        gf_http_limit_wait(answer, ROOTS_PATIENCE_SECONDS);
    return answer && gf_http_read_head(answer, error) ? gf_engine_read(answer, error) : NULL;
}

char *gf_engine_filters(json_t *filters)
{
    g_autofree char *text = json_dumps(filters, JSON_COMPACT);
    g_autofree char *escaped = g_uri_escape_string(text, NULL, FALSE);
    json_decref(filters);
    return g_strconcat("filters=", escaped, NULL);
}
