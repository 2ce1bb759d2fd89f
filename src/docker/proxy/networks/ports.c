#include "docker/proxy/networks/ports.h"

#include "base/text.h"
#include "docker/proxy/containers/create.h"
#include "docker/proxy/schema.h"

#include <arpa/inet.h>
#include <string.h>

#define ANY_ADDRESS "0.0.0.0"

/* FALSE unless it is a port of TCP or UDP. */
static gboolean parse_name(const char *name, GfPort *port)
{
    port->container_port = g_ascii_strtoll(name, NULL, 10);
    port->is_udp = g_str_has_suffix(name, "/udp");
    return gf_matches("[1-9]\\d{0,4}(/tcp|/udp)?", name) && port->container_port <= G_MAXUINT16;
}

char *gf_port_name(const GfPort *port)
{
    return g_strdup_printf("%" PRId64 "/%s", port->container_port, port->is_udp ? "udp" : "tcp");
}

static const char *address_of(const json_t *binding)
{
    const char *address = gf_json_text_at(binding, "HostIp");
    return address && *address ? address : ANY_ADDRESS;
}

/* Both are 0 for any port. */
static void read_range(const json_t *binding, gint64 *first, gint64 *last)
{
    const char *text = gf_json_text_at(binding, "HostPort");
    char *end;
    *first = g_ascii_strtoll(text ? text : "", &end, 10);
    *last = *end ? gf_text_number(end + 1) : *first;
}

static gboolean check_bindings(const char *name, json_t *list, json_t *warnings, GError **error)
{
    for (size_t i = json_array_size(list); i-- > 0;) {
        const char *address = address_of(json_array_get(list, i));
        gint64 first, last;
        read_range(json_array_get(list, i), &first, &last);
        struct in6_addr parsed;
        if (inet_pton(AF_INET6, address, &parsed) == 1) {
            gf_create_warn(warnings, "-p [%s] is left out for %s, as ports are published over IPv4",
                           address, name);
            json_array_remove(list, i);
        } else if (inet_pton(AF_INET, address, &parsed) != 1 || last < first ||
                   last > G_MAXUINT16 || (!first && last)) {
            return gf_refuse(
                error, "-p is refused for %s; give it an address and a port of the node's", name);
        }
    }
    return TRUE;
}

gboolean gf_ports_check(json_t *bindings, json_t *warnings, GError **error)
{
    size_t count = 0;
    const char *name;
    json_t *list;
    json_object_foreach (bindings, name, list) {
        if ((count += MAX(json_array_size(list), 1)) > GF_PORTS_PER_USER)
            return gf_refuse(error, "-p is refused for over %d ports; publish fewer",
                             GF_PORTS_PER_USER);
        if (!parse_name(name, &(GfPort){0}))
            return gf_refuse(error, "-p %.64s is refused; publish a port of TCP or UDP", name);
        if (!check_bindings(name, list, warnings, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_among(const GPtrArray *ports, const GfPort *port)
{
    GF_FOREACH (const GfPort, other, ports)
        if (other != port && other->node_port == port->node_port && other->is_udp == port->is_udp)
            return TRUE;
    return FALSE;
}

/* Whether it could listen there now. The kernel replaces a port of 0. */
static gboolean try_port(GfPort *port, gint64 number)
{
    GF_AUTOCLOSE int probe = socket(AF_INET, port->is_udp ? SOCK_DGRAM : SOCK_STREAM, 0);
    struct sockaddr_in address = {
        AF_INET, htons((guint16)number), {inet_addr(port->node_address)}, {0}};
    if (bind(probe, (struct sockaddr *)&address, sizeof address) != 0)
        return FALSE;
    getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    port->node_port = ntohs(address.sin_port);
    return TRUE;
}

static gboolean choose(const char *name, const json_t *binding, const GPtrArray *taken,
                       GPtrArray *ports, GError **error)
{
    GfPort *port = gf_record_append(ports, &gf_port_type);
    port->node_address = g_strdup(address_of(binding));
    parse_name(name, port);
    gint64 first, last;
    read_range(binding, &first, &last);
    /* If that one is in use, the relay says so. */
    if (first && first == last) {
        port->node_port = first;
        return TRUE;
    }
    for (gint64 i = 0; i <= (first ? MIN(last, G_MAXUINT16) - first : GF_PORTS_PER_USER); i++)
        if (try_port(port, first ? first + i : 0) && !is_among(taken, port) &&
            !is_among(ports, port))
            return TRUE;
    return gf_refuse(error, "-p is refused for %s, as %s has no such port free; choose others",
                     name, port->node_address);
}

gboolean gf_ports_choose(const json_t *bindings, const json_t *exposed, const GPtrArray *taken,
                         GPtrArray *ports, GError **error)
{
    g_autoptr(json_t) all = bindings ? json_deep_copy(bindings) : json_object();
    const char *name;
    const json_t *list, *binding;
    json_object_foreach ((json_t *)exposed, name, list)
        if (json_array_size(json_object_get(all, name)) == 0 && parse_name(name, &(GfPort){0}))
            json_object_set_new(all, name, json_pack("[{}]"));
    size_t at;
    json_object_foreach (all, name, list) {
        json_array_foreach (list, at, binding) {
            if (taken->len + ports->len >= GF_PORTS_PER_USER)
                return gf_refuse(error,
                                 "the container is refused, as yours would publish over %d ports "
                                 "on this node; publish fewer, or stop some with docker stop",
                                 GF_PORTS_PER_USER);
            if (!choose(name, binding, taken, ports, error))
                return FALSE;
        }
    }
    return TRUE;
}
