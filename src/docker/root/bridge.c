#include "docker/root/bridge.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion" /* in the code that bpftool writes */
#include "bridge.skel.h"
#pragma GCC diagnostic pop

#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <linux/if_bridge.h>
#include <linux/sockios.h>

#define MAX_PORTS 1024

typedef struct bridge_bpf Filter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, bridge_bpf__destroy)

static gboolean read_address(int probe, unsigned long call, struct ifreq request, __u32 *address)
{
    if (ioctl(probe, call, &request) != 0)
        return FALSE;
    *address = ((struct sockaddr_in *)&request.ifr_addr)->sin_addr.s_addr;
    return TRUE;
}

void gf_bridge_prepare_port(const char *name)
{
    DECLARE_LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)if_nametoindex(name),
                        .attach_point = BPF_TC_EGRESS);
    libbpf_set_print(NULL);
    (void)bpf_tc_hook_create(&hook);
}

/* libbpf returns errno's value, negated. */
static gboolean attach(int device, enum bpf_tc_attach_point point, struct bpf_program *program)
{
    DECLARE_LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = device, .attach_point = point);
    DECLARE_LIBBPF_OPTS(bpf_tc_opts, options, .handle = 1, .priority = 1,
                        .prog_fd = bpf_program__fd(program));
    errno = -bpf_tc_hook_create(&hook);
    if (!errno || errno == EEXIST)
        errno = -bpf_tc_attach(&hook, &options);
    return !errno || errno == EEXIST;
}

static gboolean filter_bridge(const GfBridge *bridge, gint64 owner)
{
    libbpf_set_print(NULL);
    g_autoptr(Filter) filter = bridge_bpf__open();
    GF_AUTOCLOSE int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};
    g_strlcpy(request.ifr_name, bridge->name, sizeof request.ifr_name);
    int device = (int)if_nametoindex(bridge->name), ports[MAX_PORTS] = {0};
    if (!filter || !read_address(probe, SIOCGIFADDR, request, &filter->rodata->gateway) ||
        !read_address(probe, SIOCGIFNETMASK, request, &filter->rodata->netmask))
        return FALSE;
    filter->rodata->owner = (__u32)owner;
    filter->rodata->bridge = (__u32)device;
    filter->rodata->is_routed = bridge->is_routed;

    unsigned long question[] = {BRCTL_GET_PORT_LIST, (unsigned long)ports, MAX_PORTS, 0};
    request.ifr_data = (char *)question;
    if (ioctl(probe, SIOCDEVPRIVATE, &request) < 0 || bridge_bpf__load(filter) != 0 ||
        !attach(device, BPF_TC_EGRESS, filter->progs.to_containers) ||
        !attach(device, BPF_TC_INGRESS, filter->progs.from_containers))
        return FALSE;
    /* Another container may end meanwhile. */
    for (int i = 0; i < MAX_PORTS; i++)
        if (ports[i] && !attach(ports[i], BPF_TC_EGRESS, filter->progs.to_containers) &&
            errno != ENODEV)
            return FALSE;
    return TRUE;
}

gboolean gf_bridge_filter(const GfBridge *bridge, gint64 owner, GError **error)
{
    return filter_bridge(bridge, owner) ||
           gf_fail(error,
                   "cannot close the network %s to other users (%m); tell the administrators",
                   bridge->name);
}
