/* Who may talk to the containers of one user's network, and what they may send to the node. */
#include "abi/relay.h"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <linux/tcp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define PASS TC_ACT_UNSPEC
#define DROP TC_ACT_SHOT
#define FRAGMENT_OFFSET 0x1fff
#define FIRST_USER_PORT 1024

const volatile __u32 owner, bridge, gateway, netmask;
const volatile bool is_routed;

struct packet {
    struct iphdr ip; /* all zeros for another protocol */
    __u16 source_port;
    bool opens; /* it begins a TCP connection */
};

static __always_inline struct packet read_packet(struct __sk_buff *frame)
{
    struct packet packet = {0};
    struct tcphdr tcp = {0};
    if (frame->protocol != bpf_htons(ETH_P_IP) ||
        bpf_skb_load_bytes(frame, ETH_HLEN, &packet.ip, sizeof packet.ip) != 0 ||
        packet.ip.frag_off & bpf_htons(FRAGMENT_OFFSET))
        return packet;
    __u32 start = ETH_HLEN + packet.ip.ihl * 4;
    if (packet.ip.protocol == IPPROTO_TCP)
        bpf_skb_load_bytes(frame, start, &tcp, sizeof tcp);
    else if (packet.ip.protocol == IPPROTO_UDP)
        bpf_skb_load_bytes(frame, start, &tcp.source, sizeof tcp.source);
    packet.source_port = bpf_ntohs(tcp.source);
    packet.opens = tcp.syn && !tcp.ack;
    return packet;
}

/* On the way out of the bridge, and of each of its ports: a socket can be bound to any of them. */
SEC("classifier")
int to_containers(struct __sk_buff *frame)
{
    if (frame->ingress_ifindex)
        return frame->ifindex != bridge || is_routed ? PASS : DROP;
    struct packet packet = read_packet(frame);
    /* No user can send these on a connection that the owner's side has not begun. */
    if (frame->protocol == bpf_htons(ETH_P_ARP) ||
        (packet.ip.protocol == IPPROTO_TCP && !packet.opens))
        return PASS;
    __u32 sender = bpf_get_socket_uid(frame);
    if (sender == owner)
        return packet.ip.ttl == GF_RELAY_TTL ? DROP : PASS;
    /* Root answers for the kernel. But the engine is root too, and connects where any user asks. */
    return sender == 0 && (!packet.opens || is_routed) ? PASS : DROP;
}

/* On the way from the bridge into the node. */
SEC("classifier")
int from_containers(struct __sk_buff *frame)
{
    struct packet packet = read_packet(frame);
    /* NFS takes a request from a low port for root's word. */
    if ((packet.opens || packet.ip.protocol == IPPROTO_UDP) && packet.source_port &&
        packet.source_port < FIRST_USER_PORT)
        return DROP;
    if (is_routed || frame->protocol == bpf_htons(ETH_P_ARP))
        return PASS;
    return packet.ip.daddr == gateway && !((packet.ip.saddr ^ gateway) & netmask) ? PASS : DROP;
}
