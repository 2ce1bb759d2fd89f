#include "docker/proxy/session.h"

#include "docker/channel.h"
#include "docker/proxy/reply.h"
#include "docker/proxy/routes.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define LINGER (2 * G_TIME_SPAN_SECOND)

/* A client that is still sending would be told of a broken pipe, and not why. */
static void linger(int client)
{
    char unwanted[BUFSIZ];
    gint64 deadline = g_get_monotonic_time() + LINGER;
    shutdown(client, SHUT_WR);
    for (gint64 left = LINGER; left > 0; left = deadline - g_get_monotonic_time())
        if (poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1,
                 (int)(left / G_TIME_SPAN_MILLISECOND)) <= 0 ||
            read(client, unwanted, sizeof unwanted) <= 0)
            return;
}

/* Without an `requester`, every request gets the `refusal`. Returns whether another may follow. */
static gboolean serve_request(GfHttp *client, int broker, int records, const GfRequester *requester,
                              const GError *refusal)
{
    int socket = gf_http_socket(client);
    g_auto(GfCall) call = {
        .client = client, .engine = {NULL, broker, socket}, .who = requester, .records = records};
    g_autoptr(GError) error = NULL;
    if (gf_http_read_head(client, &error) && requester && gf_routes_serve(&call, &error))
        return !call.is_last && gf_http_can_go_on(client);

    if (error && call.owner)
        gf_replace(&error->message, gf_owner_hide(call.owner, error->message));
    gboolean is_last = !requester || !gf_http_can_go_on(client);
    gboolean is_sent = gf_reply_error(socket, error ? error : refusal,
                                      g_str_equal(gf_http_method(client), "HEAD"), is_last);
    if (is_last)
        linger(socket);
    return is_sent && !is_last;
}

void gf_session_serve(int client, int broker)
{
    g_autoptr(GfHttp) http = gf_http_from_client(client);
    g_autoptr(GError) refusal = NULL;
    int exchanged = client;
    g_autoptr(json_t) greeting = gf_channel_ask(broker, "greet", NULL, &exchanged, &refusal);
    GF_AUTOCLOSE int records = greeting ? exchanged : -1;
    g_autoptr(GfRequester) requester =
        greeting ? gf_record_from_json(&gf_requester_type, greeting, &refusal) : NULL;
    while (gf_http_await(http) && serve_request(http, broker, records, requester, refusal))
        continue;
}
