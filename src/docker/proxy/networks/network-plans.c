#include "docker/proxy/networks/network-plans.h"

#include "docker/proxy/containers/bounds.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/networks/ports.h"
#include "docker/proxy/networks/subnets.h"
#include "docker/proxy/own.h"
#include "docker/records.h"

#include <fcntl.h>
#include <net/if.h>
#include <unistd.h>

/* Each has a process of root's. */
#define RUNNING_PER_USER 200
#define HEALTH_CHECKS_PER_USER 32
#define OWN_HOSTS (255 - GF_FIRST_OWN_HOST)

/* What the user's other containers have. */
typedef struct {
    GPtrArray *plans, *ports;
} Others;

static void others_clear(Others *others)
{
    g_ptr_array_unref(others->ports);
    g_ptr_array_unref(others->plans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Others, others_clear)

json_t *gf_network_request(const json_t *container)
{
    const json_t *config = json_object_get(container, "Config");
    const char *label = gf_json_text_at(config ? config : container, "Labels/" GF_LABEL_NETWORK);
    return label ? json_loads(label, 0, NULL) : NULL;
}

static gboolean has_left_default(const json_t *item)
{
    return json_is_true(json_object_get(item, "left_default"));
}

gboolean gf_network_plans_on_default(const json_t *items, const json_t *container)
{
    g_autoptr(json_t) requested = gf_network_request(container);
    return json_is_true(json_object_get(requested, GF_REQUEST_DEFAULT)) &&
           !has_left_default(json_object_get(items, gf_json_text_at(container, "Id")));
}

/* While a container is being started, a byte of one file is locked, at the start of its id. */
static struct flock byte_of(const char *container)
{
    g_autofree char *start = g_strndup(container, 15);
    return (struct flock){
        .l_type = F_WRLCK, .l_start = g_ascii_strtoll(start, NULL, 16), .l_len = 1};
}

static int lock_start(const GfCall *call, const char *container, GError **error)
{
    GF_AUTOCLOSE int lock =
        openat(call->records, "starts.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0660);
    struct flock byte = byte_of(container);
    if (lock >= 0 && TEMP_FAILURE_RETRY(fcntl(lock, F_OFD_SETLKW, &byte)) == 0)
        return gf_steal_descriptor(&lock);
    gf_fail_errno(error, "cannot lock the records of your containers");
    return -1;
}

/* The ids, as keys, of those that start or run. In that order, as one may change meanwhile. */
static json_t *list_live(const GfCall *call, json_t *items, int lock, GError **error)
{
    g_autoptr(json_t) live = json_object();
    const char *id;
    const json_t *item;
    json_object_foreach (items, id, item) {
        struct flock byte = byte_of(id);
        if (fcntl(lock, F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK)
            json_object_set_new(live, id, json_true());
    }
    g_autoptr(json_t) running = gf_own_list(call, "/containers/json?", json_object(), error);
    size_t at;
    json_array_foreach (running, at, item)
        json_object_set_new(live, gf_json_text_at(item, "Id"), json_true());
    return running ? g_steal_pointer(&live) : NULL;
}

/* Drops from `items` those of containers that have stopped. */
static void read_others(json_t *items, const json_t *live, const char *own, Others *others)
{
    const char *id;
    json_t *item;
    void *next;
    json_object_foreach_safe (items, next, id, item) {
        GfNetworkPlan *plan = json_object_get(live, id) && !g_str_equal(id, own)
                                  ? gf_network_plan_find(items, id)
                                  : NULL;
        if (plan) {
            g_ptr_array_add(others->plans, plan);
            g_ptr_array_extend(others->ports, plan->ports, NULL, NULL);
        } else if (!has_left_default(item)) {
            json_object_del(items, id);
        }
    }
}

static gboolean check_counts(const GfNetworkPlan *plan, const Others *others, GError **error)
{
    if (others->plans->len >= RUNNING_PER_USER)
        return gf_refuse(error,
                         "the container is refused, as you have %d running on this node; stop some "
                         "with docker stop",
                         RUNNING_PER_USER);
    guint checks = 0;
    GF_FOREACH (const GfNetworkPlan, other, others->plans)
        checks += other->has_health_check != FALSE;
    return !plan->has_health_check || checks < HEALTH_CHECKS_PER_USER ||
           gf_refuse(
               error,
               "the container is refused, as you have %d with health checks running on this node; "
               "stop some with docker stop, or use --no-healthcheck",
               HEALTH_CHECKS_PER_USER);
}

static gboolean is_free(gint64 address, const Others *others)
{
    GF_FOREACH (const GfNetworkPlan, other, others->plans)
        if (other->address == address)
            return FALSE;
    /* The kernel removes an ended container's link a little later. */
    g_autofree char *veth = g_strdup_printf(GF_VETH_FORMAT, (guint)address);
    return !if_nametoindex(veth);
}

/* From a random one, as neighbours remember for a while who had an address. */
static gboolean choose_address(GfNetworkPlan *plan, const json_t *network, const Others *others,
                               GError **error)
{
    const json_t *subnet = json_array_get(gf_json_at(network, "IPAM/Config"), 0);
    gint64 first = gf_subnet_parse(gf_json_text_at(subnet, "Subnet"), NULL);
    gint32 start = g_random_int_range(0, OWN_HOSTS);
    for (gint32 i = 0; first != GF_UNKNOWN && i < OWN_HOSTS; i++) {
        plan->address = first + GF_FIRST_OWN_HOST + (start + i) % OWN_HOSTS;
        if (is_free(plan->address, others))
            return TRUE;
    }
    return gf_refuse(error, "the container is refused, as your default network has no address "
                            "left; stop some containers with docker stop");
}

static void add_network(const GfCall *call, GfNetworkPlan *plan, const json_t *network)
{
    g_ptr_array_add(plan->bridges, gf_network_bridge(call, network));
    plan->has_relay |= !gf_network_is_internal(network);
}

static gboolean add_networks(const GfCall *call, GfNetworkPlan *plan, const json_t *details,
                             gboolean is_on_default, const Others *others, GError **error)
{
    g_autoptr(json_t) networks = gf_networks_list(call, error);
    const json_t *network =
        networks && is_on_default ? gf_networks_make_default(call, networks, error) : NULL;
    if (*error || (network && !choose_address(plan, network, others, error)))
        return FALSE;
    if (network)
        add_network(call, plan, network);
    const char *name;
    const json_t *endpoint;
    json_object_foreach (gf_json_at(details, "NetworkSettings/Networks"), name, endpoint) {
        /* An earlier release's containers are on the engine's own bridge. */
        network =
            g_str_equal(name, GF_DEFAULT_NETWORK) ? NULL : gf_networks_find(call, networks, name);
        if (gf_network_is_bridge(network))
            add_network(call, plan, network);
    }
    /* One that has left all its networks goes back to the first. */
    network = gf_own_choose(call->owner, networks,
                            gf_json_text_at(details, "HostConfig/NetworkMode"), NULL);
    if (json_object_size(gf_json_at(details, "NetworkSettings/Networks")) == 0 &&
        gf_network_is_bridge(network))
        add_network(call, plan, network);
    return TRUE;
}

static gboolean add_ports(GfNetworkPlan *plan, const json_t *details, const Others *others,
                          GError **error)
{
    g_autoptr(json_t) requested = gf_network_request(details);
    /* The engine publishes and routes for an earlier release's containers. */
    plan->has_relay &= requested != NULL;
    gboolean wants_all = json_is_true(json_object_get(requested, "PublishAllPorts"));
    return !plan->has_relay ||
           gf_ports_choose(json_object_get(requested, "PortBindings"),
                           wants_all ? gf_json_at(details, "Config/ExposedPorts") : NULL,
                           others->ports, plan->ports, error);
}

int gf_network_plans_prepare(const GfCall *call, const json_t *details, gboolean restarts,
                             GError **error)
{
    const char *id = gf_json_text_at(details, "Id");
    GF_AUTOCLOSE int lock = lock_start(call, id, error);
    g_autoptr(GfRecordsEdit) edit =
        lock >= 0 ? gf_records_edit(call->records, GF_NETWORK_PLANS, TRUE, error) : NULL;
    g_autoptr(json_t) live = edit ? list_live(call, edit->items, lock, error) : NULL;
    if (!live)
        return -1;
    if (json_object_get(live, id) && !restarts)
        return gf_steal_descriptor(&lock);

    g_autoptr(GfNetworkPlan) plan = gf_record_new(&gf_network_plan_type);
    plan->left_default = has_left_default(json_object_get(edit->items, id));
    plan->has_health_check = gf_bounds_has_health_check(json_object_get(details, "Config"));
    g_auto(Others) others = {g_ptr_array_new_with_free_func(gf_network_plan_free),
                             g_ptr_array_new()};
    read_others(edit->items, live, id, &others);
    if (!check_counts(plan, &others, error) ||
        !add_networks(call, plan, details, gf_network_plans_on_default(edit->items, details),
                      &others, error) ||
        !add_ports(plan, details, &others, error))
        return -1;
    json_object_set_new(edit->items, id, gf_record_to_json(&gf_network_plan_type, plan));
    return gf_records_save(edit, error) ? gf_steal_descriptor(&lock) : -1;
}

gboolean gf_network_plans_leave_default(const GfCall *call, const char *container, GError **error)
{
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(call->records, GF_NETWORK_PLANS, TRUE, error);
    g_autoptr(json_t) existing = edit ? gf_own_containers(call, error) : NULL;
    if (!existing)
        return FALSE;
    const char *id;
    json_t *item;
    void *next;
    json_object_foreach_safe (edit->items, next, id, item)
        if (has_left_default(item) && !gf_own_choose(call->owner, existing, id, NULL))
            json_object_del(edit->items, id);
    json_object_set_new(edit->items, container, json_pack("{s:b}", "left_default", TRUE));
    return gf_records_save(edit, error);
}
