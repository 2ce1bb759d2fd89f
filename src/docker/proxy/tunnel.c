#include "docker/proxy/tunnel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define BUFFER_SIZE 65536

typedef struct {
    int from, to;
    gboolean has_ended;
    gsize start, end;
    char buffer[BUFFER_SIZE];
} Flow;

static Flow *flow_new(GfHttp *from, GfHttp *to)
{
    Flow *flow = g_new0(Flow, 1);
    flow->from = gf_http_socket(from);
    flow->to = gf_http_socket(to);
    g_autoptr(GBytes) rest = gf_http_take_rest(from);
    gsize length;
    const char *data = g_bytes_get_data(rest, &length);
    gf_http_send(flow->to, data, length);
    return flow;
}

static struct pollfd request_of(const Flow *flow)
{
    if (flow->start < flow->end)
        return (struct pollfd){.fd = flow->to, .events = POLLOUT};
    return (struct pollfd){.fd = flow->has_ended ? -1 : flow->from, .events = POLLIN};
}

/* It never blocks: a container that does not read its input must still be heard. */
static void advance(Flow *flow)
{
    ssize_t length;
    if (flow->start < flow->end) {
        length = send(flow->to, flow->buffer + flow->start, flow->end - flow->start,
                      MSG_DONTWAIT | MSG_NOSIGNAL);
        flow->start += (gsize)MAX(length, 0);
    } else {
        length = recv(flow->from, flow->buffer, BUFFER_SIZE, MSG_DONTWAIT);
        flow->start = 0;
        flow->end = (gsize)MAX(length, 0);
    }
    if (length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    flow->has_ended = TRUE;
    flow->start = flow->end;
    shutdown(flow->to, SHUT_WR);
}

void gf_tunnel_run(GfHttp *client, GfHttp *engine)
{
    g_autofree Flow *input = flow_new(client, engine), *output = flow_new(engine, client);
    while (!output->has_ended) {
        /* A client that has hung up may have left input to be read first. */
        gboolean is_reading = !input->has_ended && input->start == input->end;
        struct pollfd watched[] = {
            request_of(input), request_of(output), {.fd = is_reading ? -1 : input->from}};
        if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1)) < 0)
            return;
        if (watched[0].revents)
            advance(input);
        else if (watched[2].revents)
            return;
        if (watched[1].revents)
            advance(output);
    }
}
