/* Reads HTTP/1 messages from a socket through llhttp, in constant memory. It blocks. */
#pragma once

#include "base/base.h"

/* An error's code here is the status that the client is sent. */
#define GF_HTTP_ERROR gf_http_error_quark()
GQuark gf_http_error_quark(void);

enum {
    GF_HTTP_SWITCHING = 101,
    GF_HTTP_OK = 200,
    GF_HTTP_CREATED = 201,
    GF_HTTP_NO_CONTENT = 204,
    GF_HTTP_NOT_MODIFIED = 304,
    GF_HTTP_BAD_REQUEST = 400,
    GF_HTTP_UNAUTHORIZED = 401,
    GF_HTTP_FORBIDDEN = 403,
    GF_HTTP_NOT_FOUND = 404,
    GF_HTTP_TIMEOUT = 408,
    GF_HTTP_CONFLICT = 409,
    GF_HTTP_TOO_LARGE = 413,
    GF_HTTP_TOO_MANY = 429,
    GF_HTTP_HEAD_TOO_LARGE = 431,
    GF_HTTP_BAD_GATEWAY = 502,
};

/* Sets `error` and returns FALSE. */
gboolean gf_http_fail(GError **error, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define gf_refuse(error, ...) gf_http_fail(error, GF_HTTP_FORBIDDEN, __VA_ARGS__)

typedef struct GfHttp GfHttp;

/* Each takes its socket. Waiting for the engine ends if `watched`, which may be -1, hangs up. */
GfHttp *gf_http_from_client(int socket);
GfHttp *gf_http_from_engine(int socket, int watched);
void gf_http_free(GfHttp *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfHttp, gf_http_free)
int gf_http_socket(const GfHttp *http);

/* Gives up on the head of the engine's answer after this long. */
void gf_http_limit_wait(GfHttp *http, int seconds);

/* Waits for the first byte of another message. FALSE if the peer has closed instead. */
gboolean gf_http_await(GfHttp *http);
/* Begins the next message. A client has half a minute for the head, and for a body read whole. */
gboolean gf_http_read_head(GfHttp *http, GError **error);

const char *gf_http_method(const GfHttp *http);
const char *gf_http_target(const GfHttp *http);
int gf_http_status(const GfHttp *http);
/* NULL if there is no such header. */
const char *gf_http_header(const GfHttp *http, const char *name);
gboolean gf_http_takes_chunks(const GfHttp *http);
/* Whether the message has been read to its end, and another may follow. */
gboolean gf_http_can_go_on(const GfHttp *http);

/* The next of the body, valid until the next call. It is empty only at the end. NULL on failure. */
const GString *gf_http_read_part(GfHttp *http, GError **error);
GString *gf_http_read_body(GfHttp *http, gsize limit, GError **error);
/* What has arrived after the message, for a tunnel. */
GBytes *gf_http_take_rest(GfHttp *http);

gboolean gf_http_send(int socket, const char *data, gsize length);
/* An empty one ends the body. */
gboolean gf_http_send_chunk(int socket, const char *data, gsize length);
