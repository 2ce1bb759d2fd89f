#include "docker/proxy/reply.h"

#include "base/text.h"
#include "docker/proxy/tunnel.h"

#include <string.h>

#define SIGNATURE "gpufence: "

static GString *begin_head(int status)
{
    GString *head = g_string_new(NULL);
    g_string_printf(head, "HTTP/1.1 %d %s\r\n", status,
                    status == GF_HTTP_SWITCHING    ? "UPGRADED"
                    : status < GF_HTTP_BAD_REQUEST ? "OK"
                                                   : "Error");
    return head;
}

static gboolean send_json(int client, int status, const json_t *body, const char *headers,
                          gboolean head_only)
{
    g_autoptr(GString) reply = begin_head(status);
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    if (text)
        g_string_append_printf(reply, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
                               strlen(text) + 1);
    else if (status != GF_HTTP_NO_CONTENT && status != GF_HTTP_NOT_MODIFIED)
        g_string_append(reply, "Content-Length: 0\r\n");
    g_string_append_printf(reply, "%s\r\n", headers);
    if (text && !head_only)
        g_string_append_printf(reply, "%s\n", text);
    return gf_http_send(client, reply->str, reply->len);
}

gboolean gf_reply_json(int client, int status, const json_t *body)
{
    return send_json(client, status, body, "", FALSE);
}

/* The engine wraps a refusal of the runtime's in words of its own. */
static char *word_error(const char *message)
{
    const char *own = strstr(message, SIGNATURE);
    g_autofree char *text = own ? g_strdup(own) : g_strconcat(SIGNATURE, message, NULL);
    if (own && g_str_has_suffix(text, ": unknown"))
        *strrchr(text, ':') = '\0';
    return gf_text_printable(text);
}

gboolean gf_reply_error(int client, const GError *error, gboolean head_only, gboolean closes)
{
    g_autofree char *message = word_error(error->message);
    g_autoptr(json_t) body = json_pack("{s:s}", "message", message);
    return send_json(client, error->domain == GF_HTTP_ERROR ? error->code : GF_HTTP_BAD_GATEWAY,
                     body, closes ? "Connection: close\r\n" : "", head_only);
}

gboolean gf_reply_begin(GfHttp *client, const char *headers)
{
    g_autoptr(GString) head = g_string_append(begin_head(GF_HTTP_OK), headers);
    g_string_append(head,
                    gf_http_takes_chunks(client) ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    return gf_http_send(gf_http_socket(client), head->str, head->len);
}

gboolean gf_reply_part(GfHttp *client, const char *data, gsize length)
{
    return (gf_http_takes_chunks(client) ? gf_http_send_chunk
                                         : gf_http_send)(gf_http_socket(client), data, length);
}

static GString *rebuild_head(int status, const GfHttp *answer)
{
    /* Without Builder-Version, a client asks for a plain build, and is told why there is none. */
    static const char *const kept[] = {
        "Content-Type", "Content-Length",      "Api-Version",
        "Ostype",       "Docker-Experimental", "X-Docker-Container-Path-Stat",
        "Server",
    };
    GString *head = begin_head(status);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (gf_http_header(answer, kept[i]))
            g_string_append_printf(head, "%s: %s\r\n", kept[i], gf_http_header(answer, kept[i]));
    return head;
}

gboolean gf_reply_relay(GfHttp *client, GfHttp *answer)
{
    int socket = gf_http_socket(client), status = gf_http_status(answer);
    gboolean has_body = !g_str_equal(gf_http_method(client), "HEAD") &&
                        status != GF_HTTP_NO_CONTENT && status != GF_HTTP_NOT_MODIFIED;
    gboolean in_chunks =
        has_body && !gf_http_header(answer, "Content-Length") && gf_http_takes_chunks(client);
    g_autoptr(GString) head = rebuild_head(status, answer);
    g_string_append(head, in_chunks ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    /* At once: the client of `wait` starts the container only when it has the head. */
    if (!gf_http_send(socket, head->str, head->len))
        return FALSE;
    while (has_body) {
        const GString *part = gf_http_read_part(answer, NULL);
        if (!part || !(in_chunks ? gf_http_send_chunk : gf_http_send)(socket, part->str, part->len))
            return FALSE;
        has_body = part->len > 0;
    }
    return TRUE;
}

gboolean gf_reply_changed(GfHttp *client, const GfHttp *answer, const char *body)
{
    const char *type = gf_http_header(answer, "Content-Type");
    g_autoptr(GString) reply = begin_head(gf_http_status(answer));
    g_string_append_printf(reply, "Content-Type: %s\r\nContent-Length: %zu\r\n\r\n%s",
                           type ? type : "text/plain", strlen(body), body);
    return gf_http_send(gf_http_socket(client), reply->str, reply->len);
}

void gf_reply_tunnel(GfHttp *client, GfHttp *answer)
{
    gboolean has_asked = gf_http_header(client, "Upgrade") != NULL;
    g_autoptr(GString) head = rebuild_head(has_asked ? GF_HTTP_SWITCHING : GF_HTTP_OK, answer);
    g_string_append(head, has_asked ? "Connection: Upgrade\r\nUpgrade: tcp\r\n\r\n" : "\r\n");
    if (gf_http_send(gf_http_socket(client), head->str, head->len))
        gf_tunnel_run(client, answer);
}
