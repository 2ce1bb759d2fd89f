#include "docker/http.h"

#include <errno.h>
#include <llhttp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUFFER_SIZE 65536
#define HEAD_LIMIT 65536
#define PATIENCE_SECONDS 30

G_DEFINE_QUARK(gpufence_http_error, gf_http_error)

struct GfHttp {
    llhttp_t parser;
    llhttp_type_t type;
    int socket, watched;
    gint64 deadline; /* or 0 */

    GString *target;
    GString *headers; /* names and values in turn, each with a NUL after it */
    GString *part;
    gboolean has_head, is_complete, keeps_alive, part_was_taken;

    gsize start, end;
    char buffer[BUFFER_SIZE];
};

gboolean gf_http_fail(GError **error, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(GF_HTTP_ERROR, status, format, arguments));
    va_end(arguments);
    return FALSE;
}

static int on_target(llhttp_t *parser, const char *at, size_t length)
{
    g_string_append_len(((GfHttp *)parser->data)->target, at, (gssize)length);
    return HPE_OK;
}

static int on_header_text(llhttp_t *parser, const char *at, size_t length)
{
    GfHttp *http = parser->data;
    if (!http->has_head)
        g_string_append_len(http->headers, at, (gssize)length);
    return HPE_OK;
}

static int on_header_text_end(llhttp_t *parser)
{
    return on_header_text(parser, "", 1);
}

static int on_head_end(llhttp_t *parser)
{
    GfHttp *http = parser->data;
    http->has_head = TRUE;
    http->keeps_alive = llhttp_should_keep_alive(parser);
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *at, size_t length)
{
    g_string_append_len(((GfHttp *)parser->data)->part, at, (gssize)length);
    return HPE_OK;
}

/* Docker's Python SDK takes each chunk of a stream for one JSON object. */
static int on_chunk_end(G_GNUC_UNUSED llhttp_t *parser)
{
    return HPE_PAUSED;
}

static int on_message_end(llhttp_t *parser)
{
    ((GfHttp *)parser->data)->is_complete = TRUE;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_target,
    .on_header_field = on_header_text,
    .on_header_field_complete = on_header_text_end,
    .on_header_value = on_header_text,
    .on_header_value_complete = on_header_text_end,
    .on_headers_complete = on_head_end,
    .on_body = on_body,
    .on_chunk_complete = on_chunk_end,
    .on_message_complete = on_message_end,
};

static GfHttp *http_new(llhttp_type_t type, int socket, int watched)
{
    GfHttp *http = g_new0(GfHttp, 1);
    http->type = type;
    http->socket = socket;
    http->watched = watched;
    http->target = g_string_new(NULL);
    http->headers = g_string_new(NULL);
    http->part = g_string_new(NULL);
    return http;
}

GfHttp *gf_http_from_client(int socket)
{
    return http_new(HTTP_REQUEST, socket, -1);
}

GfHttp *gf_http_from_engine(int socket, int watched)
{
    return http_new(HTTP_RESPONSE, socket, watched);
}

void gf_http_free(GfHttp *http)
{
    if (!http)
        return;
    close(http->socket);
    g_string_free(http->target, TRUE);
    g_string_free(http->headers, TRUE);
    g_string_free(http->part, TRUE);
    g_free(http);
}

int gf_http_socket(const GfHttp *http)
{
    return http->socket;
}

static gboolean fail_as_malformed(const GfHttp *http, const char *cause, GError **error)
{
    if (http->type == HTTP_REQUEST)
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request is malformed: %s", cause);
    return gf_http_fail(error, GF_HTTP_BAD_GATEWAY, "the Docker engine's answer broke off: %s",
                        cause);
}

/* Leaves the buffer empty only if the peer has closed. */
static gboolean fill(GfHttp *http, GError **error)
{
    if (http->start < http->end)
        return TRUE;
    struct pollfd sockets[] = {{.fd = http->socket, .events = POLLIN}, {.fd = http->watched}};
    gint64 left = MAX(0, http->deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    if (TEMP_FAILURE_RETRY(poll(sockets, 2, http->deadline ? (int)left : -1)) <= 0)
        return http->type == HTTP_REQUEST
                   ? gf_http_fail(error, GF_HTTP_TIMEOUT,
                                  "the request took over %d seconds to arrive", PATIENCE_SECONDS)
                   : gf_http_fail(error, GF_HTTP_TIMEOUT, "the Docker engine does not answer");
    if (sockets[1].revents)
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the client has gone");
    ssize_t length = TEMP_FAILURE_RETRY(read(http->socket, http->buffer, BUFFER_SIZE));
    http->start = 0;
    http->end = (gsize)MAX(length, 0);
    return TRUE;
}

static gboolean parse_more(GfHttp *http, GError **error)
{
    if (!fill(http, error))
        return FALSE;
    if (http->start == http->end) {
        llhttp_finish(&http->parser);
        return http->is_complete || fail_as_malformed(http, "the connection was closed", error);
    }

    llhttp_errno_t status =
        llhttp_execute(&http->parser, http->buffer + http->start, http->end - http->start);
    if (status == HPE_OK) {
        http->start = http->end;
        return TRUE;
    }
    if (status != HPE_PAUSED)
        return fail_as_malformed(http, llhttp_get_error_reason(&http->parser), error);
    http->start = (gsize)(llhttp_get_error_pos(&http->parser) - http->buffer);
    llhttp_resume(&http->parser);
    /* The end of the last chunk leaves only the end of the message to be reported. */
    if (http->start == http->end && !http->is_complete &&
        llhttp_execute(&http->parser, http->buffer + http->end, 0) == HPE_PAUSED)
        llhttp_resume(&http->parser);
    return TRUE;
}

void gf_http_limit_wait(GfHttp *http, int seconds)
{
    http->deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
}

gboolean gf_http_await(GfHttp *http)
{
    http->deadline = 0;
    return fill(http, NULL) && http->start < http->end;
}

gboolean gf_http_read_head(GfHttp *http, GError **error)
{
    llhttp_init(&http->parser, http->type, &callbacks);
    http->parser.data = http;
    http->has_head = http->is_complete = http->part_was_taken = FALSE;
    g_string_truncate(http->target, 0);
    g_string_truncate(http->headers, 0);
    g_string_truncate(http->part, 0);
    if (http->type == HTTP_REQUEST)
        http->deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;

    while (!http->has_head) {
        if (!parse_more(http, error))
            return FALSE;
        if (http->target->len + http->headers->len > HEAD_LIMIT)
            return gf_http_fail(error, GF_HTTP_HEAD_TOO_LARGE,
                                "the address and headers are over %d KiB", HEAD_LIMIT >> 10);
    }
    return TRUE;
}

const char *gf_http_method(const GfHttp *http)
{
    return http->has_head ? llhttp_method_name(http->parser.method) : "";
}

const char *gf_http_target(const GfHttp *http)
{
    return http->target->str;
}

int gf_http_status(const GfHttp *http)
{
    return http->parser.status_code;
}

const char *gf_http_header(const GfHttp *http, const char *name)
{
    const char *end = http->headers->str + http->headers->len;
    for (const char *at = http->headers->str; at < end;) {
        const char *value = at + strlen(at) + 1;
        if (value < end && g_ascii_strcasecmp(at, name) == 0)
            return value;
        at = value < end ? value + strlen(value) + 1 : end;
    }
    return NULL;
}

gboolean gf_http_takes_chunks(const GfHttp *http)
{
    return http->parser.http_major == 1 && http->parser.http_minor >= 1;
}

gboolean gf_http_can_go_on(const GfHttp *http)
{
    return http->is_complete && http->keeps_alive && gf_http_takes_chunks(http);
}

static const GString *next_part(GfHttp *http, GError **error)
{
    if (http->part_was_taken)
        g_string_truncate(http->part, 0);
    while (http->part->len == 0 && !http->is_complete)
        if (!parse_more(http, error))
            return NULL;
    http->part_was_taken = TRUE;
    return http->part;
}

const GString *gf_http_read_part(GfHttp *http, GError **error)
{
    http->deadline = 0;
    return next_part(http, error);
}

GString *gf_http_read_body(GfHttp *http, gsize limit, GError **error)
{
    const char *announced = gf_http_header(http, "Content-Length");
    gboolean fits = !announced || g_ascii_strtoull(announced, NULL, 10) <= limit;
    g_autoptr(GString) body = g_string_new(NULL);
    while (fits) {
        const GString *part = next_part(http, error);
        if (!part || part->len == 0)
            return part ? g_steal_pointer(&body) : NULL;
        g_string_append_len(body, part->str, (gssize)part->len);
        fits = body->len <= limit;
    }
    gf_http_fail(error, GF_HTTP_TOO_LARGE, "the body is over %zu MiB", limit >> 20);
    return NULL;
}

GBytes *gf_http_take_rest(GfHttp *http)
{
    GBytes *rest = g_bytes_new(http->buffer + http->start, http->end - http->start);
    http->start = http->end;
    return rest;
}

gboolean gf_http_send(int socket, const char *data, gsize length)
{
    for (gsize done = 0; done < length;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(socket, data + done, length - done, MSG_NOSIGNAL));
        if (sent < 0)
            return FALSE;
        done += (gsize)sent;
    }
    return TRUE;
}

gboolean gf_http_send_chunk(int socket, const char *data, gsize length)
{
    g_autoptr(GString) chunk = g_string_sized_new(length + sizeof "ffffffff\r\n\r\n");
    g_string_printf(chunk, "%zx\r\n", length);
    g_string_append_len(chunk, data, (gssize)length);
    g_string_append(chunk, "\r\n");
    return gf_http_send(socket, chunk->str, chunk->len);
}
