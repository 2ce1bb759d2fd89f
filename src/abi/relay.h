/* What gpufence-relay is started with. This has no includes, as a BPF program reads it too. */
#pragma once

#define GF_RELAY_PROGRAM "gpufence-relay"
/* The container's gateway. Nothing else has this address. */
#define GF_RELAY_ADDRESS "169.254.213.1"
#define GF_RELAY_NETMASK 0xfffffff8U
#define GF_RELAY_MTU 65520
/* Of what it sends for a container, as if that had passed a router. */
#define GF_RELAY_TTL 63

/* Its descriptors. */
enum {
    GF_RELAY_TAP = 3,
    GF_RELAY_PROBE, /* a UDP socket in the container's namespace, to learn its address with */
};
