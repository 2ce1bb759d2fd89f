/*
 * gpufence-relay PLAN: a container's way out, and its published ports. It runs as the user inside
 * the job, and turns the container's packets into sockets of its own. So the node's firewall sees
 * the user's traffic, and the job pays for it. Once it listens, it writes an empty line to its
 * standard error and closes that.
 */
#include "abi/relay.h"
#include "programs/relay/frames.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libslirp.h>
#include <net/ethernet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define FRAMES_PER_TURN 64
#define ADDRESS_CHECK_MILLISECONDS 1000

typedef struct {
    Slirp *slirp;
    const GPtrArray *ports;
    struct in_addr container; /* where the ports lead */
    GArray *polled;
} Relay;

static const struct {
    int slirp;
    short poll;
} events[] = {{SLIRP_POLL_IN, POLLIN},
              {SLIRP_POLL_OUT, POLLOUT},
              {SLIRP_POLL_PRI, POLLPRI},
              {SLIRP_POLL_ERR, POLLERR},
              {SLIRP_POLL_HUP, POLLHUP}};

static int add_polled(int descriptor, int wanted, void *data)
{
    const Relay *relay = data;
    struct pollfd item = {.fd = descriptor};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (wanted & events[i].slirp)
            item.events = (short)(item.events | events[i].poll);
    g_array_append_val(relay->polled, item);
    return (int)relay->polled->len - 1;
}

static int read_events(int index, void *data)
{
    const Relay *relay = data;
    int found = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (g_array_index(relay->polled, struct pollfd, index).revents & events[i].poll)
            found |= events[i].slirp;
    return found;
}

static ssize_t send_frame(const void *frame, size_t length, void *data)
{
    const Relay *relay = data;
    g_autofree guint8 *copy = g_memdup2(frame, length);
    gf_frame_replace_source(copy, length, relay->container);
    return write(GF_RELAY_TAP, copy, length);
}

static int64_t read_clock(G_GNUC_UNUSED void *data)
{
    return g_get_monotonic_time() * 1000;
}

/* By this the node keeps a container out of those of its user's networks that it is not on. */
static void mark_socket(int socket, G_GNUC_UNUSED void *data)
{
    setsockopt(socket, IPPROTO_IP, IP_TTL, &(int){GF_RELAY_TTL}, sizeof(int));
}

static void ignore_socket(G_GNUC_UNUSED int socket, G_GNUC_UNUSED void *data)
{
}

static void ignore_message(G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *data)
{
}

static void ignore(G_GNUC_UNUSED void *data)
{
}

/* libslirp listens with a backlog of one, and lets anyone else bind a UDP port of its own too. */
static int adjust_listener(int socket, G_GNUC_UNUSED int wanted, G_GNUC_UNUSED void *data)
{
    int listens = 0;
    getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    if (listens)
        listen(socket, SOMAXCONN);
    else
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &(int){0}, sizeof(int));
    return -1;
}

/* The address that the container sends from. It changes with `docker network connect`. */
static struct in_addr find_container(void)
{
    struct sockaddr_in own = {0}, peer = {AF_INET, htons(1), {inet_addr(GF_RELAY_ADDRESS)}, {0}};
    (void)connect(GF_RELAY_PROBE, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof peer);
    if (connect(GF_RELAY_PROBE, (struct sockaddr *)&peer, sizeof peer) == 0)
        getsockname(GF_RELAY_PROBE, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    return own.sin_addr;
}

/* Returns a port that it cannot listen on, with errno set; or NULL. */
static const GfPort *publish(Relay *relay)
{
    struct in_addr container = find_container();
    if (!container.s_addr || container.s_addr == relay->container.s_addr)
        return NULL;
    GF_FOREACH (const GfPort, port, relay->ports) {
        struct in_addr node = {inet_addr(port->node_address)};
        if (relay->container.s_addr)
            slirp_remove_hostfwd(relay->slirp, port->is_udp, node, (int)port->node_port);
        if (slirp_add_hostfwd(relay->slirp, port->is_udp, node, (int)port->node_port, container,
                              (int)port->container_port) != 0)
            return port;
    }
    relay->container = container;
    slirp_pollfds_fill(relay->slirp, &(uint32_t){0}, adjust_listener, NULL);
    return NULL;
}

static void take_frames(const Relay *relay)
{
    static guint8 frame[ETHER_HDR_LEN + GF_RELAY_MTU];
    for (int i = 0; i < FRAMES_PER_TURN; i++) {
        ssize_t length = read(GF_RELAY_TAP, frame, sizeof frame);
        if (length < 0 && errno != EAGAIN)
            exit(EXIT_FAILURE);
        if (length <= 0)
            return;
        gf_frame_restore_target(frame, (size_t)length, relay->container);
        if (gf_frame_may_pass(frame, (size_t)length, relay->ports))
            slirp_input(relay->slirp, frame, (int)length);
    }
}

static G_GNUC_NORETURN void serve(Relay *relay)
{
    for (gint64 next_check = 0;;) {
        if (relay->ports->len > 0 && g_get_monotonic_time() >= next_check) {
            publish(relay);
            next_check =
                g_get_monotonic_time() + ADDRESS_CHECK_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
        }
        uint32_t timeout = ADDRESS_CHECK_MILLISECONDS;
        g_array_set_size(relay->polled, 0);
        add_polled(GF_RELAY_TAP, SLIRP_POLL_IN, relay);
        slirp_pollfds_fill(relay->slirp, &timeout, add_polled, relay);
        int count =
            poll(&g_array_index(relay->polled, struct pollfd, 0), relay->polled->len, (int)timeout);
        /* In this order, so that a packet which has waited for an ARP reply goes at once. */
        take_frames(relay);
        slirp_pollfds_poll(relay->slirp, count < 0, read_events, relay);
    }
}

static Slirp *make_stack(Relay *relay)
{
    static const SlirpCb callbacks = {
        .send_packet = send_frame,
        .guest_error = ignore_message,
        .clock_get_ns = read_clock,
        .register_poll_fd = mark_socket,
        .unregister_poll_fd = ignore_socket,
        .notify = ignore,
    };
    in_addr_t own = inet_addr(GF_RELAY_ADDRESS);
    const SlirpConfig config = {
        .version = 3,
        .in_enabled = true,
        .vnetwork = {own & htonl(GF_RELAY_NETMASK)},
        .vnetmask = {htonl(GF_RELAY_NETMASK)},
        .vhost = {own},
        .if_mtu = GF_RELAY_MTU,
        .if_mru = GF_RELAY_MTU,
        .disable_dns = true,
    };
    return slirp_new(&config, &callbacks, relay);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_DUMPABLE, 0);
    g_autoptr(json_t) argument = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL;
    g_autoptr(GfNetworkPlan) plan = gf_record_from_json(&gf_network_plan_type, argument, NULL);
    if (!plan || fcntl(GF_RELAY_TAP, F_SETFL, O_NONBLOCK) != 0)
        errx(EXIT_FAILURE, "only gpufence-runtime runs this program");
    (void)signal(SIGPIPE, SIG_IGN);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    Relay relay = {.ports = plan->ports,
                   .polled = g_array_new(FALSE, FALSE, sizeof(struct pollfd))};
    relay.slirp = make_stack(&relay);
    const GfPort *port = publish(&relay);
    if (port) {
        g_printerr("cannot publish %s:%" PRId64 ": %s; choose another address or port with -p\n",
                   port->node_address, port->node_port,
                   errno == EADDRINUSE ? "the port is already allocated" : g_strerror(errno));
        return EXIT_FAILURE;
    }
    g_printerr("\n");
    dup2(STDOUT_FILENO, STDERR_FILENO);
    serve(&relay);
}
