#include "programs/relay/frames.h"

#include "abi/relay.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

#define NEIGHBOURS "169.254.214.0"

/* Returns the EtherType, or 0 if the frame is too short for an IP header. */
static guint16 read_headers(const guint8 *frame, size_t length, struct iphdr *ip)
{
    struct ether_header ethernet;
    if (length < sizeof ethernet + sizeof *ip)
        return 0;
    memcpy(&ethernet, frame, sizeof ethernet);
    memcpy(ip, frame + sizeof ethernet, sizeof *ip);
    return ntohs(ethernet.ether_type);
}

static size_t payload_start(const struct iphdr *ip)
{
    return ETHER_HDR_LEN + ip->ihl * sizeof(guint32);
}

static gboolean is_later_fragment(const struct iphdr *ip)
{
    return (ntohs(ip->frag_off) & IP_OFFMASK) != 0;
}

gboolean gf_frame_may_pass(const guint8 *frame, size_t length, const GPtrArray *ports)
{
    struct iphdr ip;
    guint16 type = read_headers(frame, length, &ip);
    if (type != ETHERTYPE_IP)
        return type == ETHERTYPE_ARP;
    guint32 target = ntohl(ip.daddr), own = ntohl(inet_addr(GF_RELAY_ADDRESS));
    if (!ip.saddr || target == INADDR_ANY || target == INADDR_BROADCAST ||
        target >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return FALSE;
    if ((target ^ own) & GF_RELAY_NETMASK || is_later_fragment(&ip))
        return TRUE;

    struct tcphdr tcp = {0}; /* its ports are where UDP has them */
    size_t start = MIN(payload_start(&ip), length);
    memcpy(&tcp, frame + start, MIN(sizeof tcp, length - start));
    GF_FOREACH (const GfPort, port, ports)
        if (ip.protocol == IPPROTO_UDP && port->is_udp && port->container_port == ntohs(tcp.source))
            return TRUE;
    return ip.protocol == IPPROTO_TCP && (!tcp.syn || tcp.ack);
}

/* As in RFC 1624. An optional checksum of 0 stays, as that means none. */
static void adjust_checksum(guint8 *place, gboolean is_optional, guint32 old, guint32 new)
{
    guint16 checksum;
    memcpy(&checksum, place, sizeof checksum);
    if (!checksum && is_optional)
        return;
    guint64 sum = (guint64)(guint16)~checksum + (guint32)~old + new;
    checksum = (guint16) ~(sum % G_MAXUINT16);
    memcpy(place, &checksum, sizeof checksum);
}

/* `field` is an address's offset in the IP header. `from` and `to` are any address of a subnet. */
static void move_address(guint8 *frame, size_t length, size_t field, guint32 from, guint32 to)
{
    const guint32 netmask = htonl(G_MAXUINT32 << (32 - GF_SUBNET_BITS));
    struct iphdr ip;
    guint32 old;
    if (read_headers(frame, length, &ip) != ETHERTYPE_IP || !from || !to)
        return;
    memcpy(&old, frame + ETHER_HDR_LEN + field, sizeof old);
    if ((old ^ from) & netmask)
        return;
    guint32 new = (to & netmask) | (old & ~netmask);
    memcpy(frame + ETHER_HDR_LEN + field, &new, sizeof new);
    adjust_checksum(frame + ETHER_HDR_LEN + offsetof(struct iphdr, check), FALSE, old, new);

    gboolean is_udp = ip.protocol == IPPROTO_UDP;
    size_t at = payload_start(&ip) +
                (is_udp ? offsetof(struct udphdr, check) : offsetof(struct tcphdr, check));
    if ((is_udp || ip.protocol == IPPROTO_TCP) && !is_later_fragment(&ip) &&
        at + sizeof(guint16) <= length)
        adjust_checksum(frame + at, is_udp, old, new);
}

void gf_frame_replace_source(guint8 *frame, size_t length, struct in_addr container)
{
    move_address(frame, length, offsetof(struct iphdr, saddr), container.s_addr,
                 inet_addr(NEIGHBOURS));
}

void gf_frame_restore_target(guint8 *frame, size_t length, struct in_addr container)
{
    move_address(frame, length, offsetof(struct iphdr, daddr), inet_addr(NEIGHBOURS),
                 container.s_addr);
}
