#include "docker/runtime/network.h"

#include "abi/relay.h"
#include "docker/records.h"
#include "docker/root/bridge.h"
#include "docker/root/reach.h"
#include "docker/runtime/spec-file.h"
#include "fence/containers.h"
#include "host/cgroup-tree.h"
#include "host/command.h"
#include "host/file.h"
#include "host/programs.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/if_tun.h>

#define TAP "relay0"
#define COMPLAINT_LIMIT 1000

typedef struct {
    const GfLease *lease;
    const GfNetworkPlan *plan;
    int node, container; /* network namespaces */
    int tap, probe;
} Links;

static void links_clear(Links *links)
{
    int *descriptors[] = {&links->node, &links->container, &links->tap, &links->probe};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        gf_close(descriptors[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Links, links_clear)

static void enter(int namespace)
{
    if (setns(namespace, CLONE_NEWNET) != 0)
        _exit(EXIT_FAILURE);
}

static char *name_descriptor(int descriptor)
{
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), descriptor);
}

static gboolean run_ip(const char *const *words, GError **error)
{
    g_autofree char *output = gf_command_output(words, NULL, error);
    return output != NULL;
}

/* Until it starts, the container has one process: the runtime's. */
static int open_namespace(const GfLease *lease)
{
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    g_autofree char *leaf = g_strconcat(cgroup, "/" GF_CONTAINER_LEAF, NULL);
    g_autoptr(GArray) pids = gf_cgroups_list_pids(leaf);
    GF_AUTOCLOSE int process =
        pids->len > 0 ? gf_container_open_process(lease, g_array_index(pids, gint64, 0)) : -1;
    return openat(process, "ns/net", O_RDONLY | O_CLOEXEC);
}

/* Adds to `script` what is left to do inside the container. */
static gboolean add_veth(const Links *links, int script, GError **error)
{
    const GfNetworkPlan *plan = links->plan;
    const GfBridge *bridge = plan->bridges->pdata[0];
    g_autofree char *inner = g_strdup("eth0"), *namespace = name_descriptor(links->container);
    g_autofree char *outer = g_strdup_printf(GF_VETH_FORMAT, (guint)plan->address);
    g_autofree char *address = gf_address_text(plan->address);
    g_autofree char *gateway = gf_address_text(gf_address_gateway(plan->address));
    for (int i = 1; if_nametoindex(inner); i++)
        gf_replace(&inner, g_strdup_printf("eth%d", i));
    dprintf(script,
            "address add %s/%d broadcast + dev %s\nlink set %s up\n"
            "route add default via %s metric 1\n",
            address, GF_SUBNET_BITS, inner, inner, gateway);
    enter(links->node);
    gboolean is_added =
        run_ip((const char *[]){"ip", "link", "add", outer, "up", "master", bridge->name, "type",
                                "veth", "peer", "name", inner, "netns", namespace, NULL},
               error);
    gf_bridge_prepare_port(outer);
    enter(links->container);
    return is_added;
}

/* Its route overrides the default one from a table of its own, as the engine changes the main one.
 */
static gboolean add_tap(Links *links, int script, GError **error)
{
    struct ifreq request = {.ifr_name = TAP, .ifr_flags = IFF_TAP | IFF_NO_PI};
    links->tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
    links->probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* Persistent, so that the relay's exit need not wait for the kernel to remove it. */
    if (links->tap < 0 || links->probe < 0 || ioctl(links->tap, TUNSETIFF, &request) != 0 ||
        ioctl(links->tap, TUNSETPERSIST, 1) != 0)
        return gf_fail_errno(error, "cannot make the container's link with /dev/net/tun");
    dprintf(script,
            "link set " TAP " mtu %d up\n"
            "route add default via " GF_RELAY_ADDRESS " dev " TAP " onlink table 1\n"
            "rule add priority 1 table main suppress_prefixlength 0\n"
            "rule add priority 2 table 1\n",
            GF_RELAY_MTU);
    return TRUE;
}

static gboolean add_links(Links *links, GError **error)
{
    struct stat node, container;
    if (fstat(links->node, &node) != 0 || fstat(links->container, &container) != 0 ||
        node.st_ino == container.st_ino)
        return gf_fail(error, "the container has no network namespace of its own");
    GF_AUTOCLOSE int script = memfd_create("ip", MFD_CLOEXEC);
    g_autofree char *path = name_descriptor(script);
    enter(links->container);
    gf_file_tell_kernel("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    gboolean is_done = (links->plan->address == GF_UNKNOWN || add_veth(links, script, error)) &&
                       (!links->plan->has_relay || add_tap(links, script, error)) &&
                       run_ip((const char *[]){"ip", "-batch", path, NULL}, error);
    enter(links->node);
    return is_done;
}

/* As the engine does for an address of its own. A bind of the user's has another source. */
static gboolean add_host_name(const Links *links, const char *bundle, GError **error)
{
    g_autofree char *path = g_build_filename(bundle, "config.json", NULL);
    g_autofree char *ending = g_strconcat("/", links->lease->container, "/hosts", NULL);
    g_autofree char *address = gf_address_text(links->plan->address);
    g_autoptr(json_t) spec = gf_spec_file_read(path, error);
    const char *name = gf_json_text_at(spec, "hostname");
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(spec, "mounts"), at, mount) {
        const char *source = gf_json_text_at(mount, "source");
        if (!name || !source || !g_str_has_suffix(source, ending))
            continue;
        GF_AUTOCLOSE int hosts = open(source, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
        if (dprintf(hosts, "%s\t%s\n", address, name) < 0)
            return gf_fail_errno(error, "cannot write the container's /etc/hosts");
    }
    return spec != NULL;
}

/* Beside the container, not in it: `docker pause` and --memory are not for the relay. */
static void become_users(void *data)
{
    const GfLease *lease = data;
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    g_autoptr(GPtrArray) mounts = gf_cgroups_list_mounts();
    GF_FOREACH (const char, mount, mounts) {
        g_autofree char *folder =
            g_strconcat(mount, cgroup, gf_cgroups_are_legacy() ? "" : "/relay", NULL);
        g_autofree char *members = g_build_filename(folder, "cgroup.procs", NULL);
        mkdir(folder, 0755);
        if (!gf_file_tell_kernel(members, "0"))
            _exit(EXIT_FAILURE);
    }
    gf_file_tell_kernel("/proc/self/oom_score_adj", "0");
    setsid();
    gf_reach_as_user(lease->caller);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static gboolean start_relay(const Links *links, GError **error)
{
    g_autofree char *program = gf_program_find(GF_RELAY_PROGRAM);
    g_autoptr(json_t) plan = gf_record_to_json(&gf_network_plan_type, links->plan);
    g_autofree char *argument = json_dumps(plan, JSON_COMPACT);
    const int sources[] = {links->tap, links->probe}, targets[] = {GF_RELAY_TAP, GF_RELAY_PROBE};
    GF_AUTOCLOSE int complaints = -1;
    if (!program)
        return gf_fail(error, GF_RELAY_PROGRAM " is not installed");
    if (!g_spawn_async_with_pipes_and_fds(
            "/", (const char *[]){program, argument, NULL}, (const char *[]){NULL},
            G_SPAWN_STDOUT_TO_DEV_NULL, become_users, (gpointer)links->lease, -1, -1, -1, sources,
            targets, G_N_ELEMENTS(sources), NULL, NULL, NULL, &complaints, error))
        return FALSE;
    char said[COMPLAINT_LIMIT] = {0};
    if (read(complaints, said, sizeof said - 1) <= 0)
        return gf_fail(error, GF_RELAY_PROGRAM " did not start; see that the job has memory left");
    return *said == '\n' || gf_fail(error, "%s", g_strchomp(said));
}

gboolean gf_network_connect(const GfLease *lease, const char *bundle, GError **error)
{
    GF_AUTOCLOSE int records = gf_records_open(lease->caller->uid, GF_RECORDS_SAME_GROUP, error);
    g_autoptr(json_t) items =
        records >= 0 ? gf_records_read(records, GF_NETWORK_PLANS, error) : NULL;
    g_autoptr(GfNetworkPlan) plan = gf_network_plan_find(items, lease->container);
    if (!plan && items && lease->has_network_plan)
        return gf_fail(error, "the container has no network yet; start it in its job");
    if (!plan || plan->bridges->len == 0)
        return items != NULL;

    g_auto(Links) links = {
        lease, plan, open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), open_namespace(lease),
        -1,    -1};
    if (!add_links(&links, error) ||
        (plan->address != GF_UNKNOWN && !add_host_name(&links, bundle, error)) ||
        (plan->has_relay && !start_relay(&links, error)))
        return FALSE;
    GF_FOREACH (const GfBridge, bridge, plan->bridges)
        if (!gf_bridge_filter(bridge, lease->caller->uid, error))
            return FALSE;
    return TRUE;
}
