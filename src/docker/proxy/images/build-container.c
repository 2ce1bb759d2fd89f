#include "docker/proxy/images/build-container.h"

#include "abi/builder.h"
#include "docker/channel.h"
#include "docker/proxy/containers/create.h"
#include "docker/proxy/containers/fields.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/own.h"
#include "host/programs.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PROGRAM "/" GF_GUARD_PROGRAM

/* It has no image, but the node's programs. */
static json_t *list_mounts(void)
{
    static const char *const shared[] = {
        "/usr",        "/bin",           "/sbin",    "/lib", "/lib64", "/etc/ld.so.cache",
        "/etc/passwd", "/etc/ssl/certs", "/etc/pki",
    };
    g_autofree char *program = gf_program_find(GF_GUARD_PROGRAM);
    json_t *mounts = json_pack("[s, s, s+]", GF_BUILD_VOLUME ":" GF_BUILD_CACHE, GF_BUILD_SCRATCH,
                               program ? program : PROGRAM, ":" PROGRAM ":ro");
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (access(shared[i], F_OK) == 0)
            json_array_append_new(mounts, json_sprintf("%s:%s:ro", shared[i], shared[i]));
    return mounts;
}

/* As the client of `docker run` would ask for them, so that the same rules hold. */
static json_t *read_wishes(const GfCall *call, GError **error)
{
    static const struct {
        const char *parameter, *field;
        gboolean is_json;
    } requests[] = {
        {"networkmode", "NetworkMode", FALSE}, {"cpusetcpus", "CpusetCpus", FALSE},
        {"cpusetmems", "CpusetMems", FALSE},   {"cgroupparent", "CgroupParent", FALSE},
        {"cpushares", "CpuShares", TRUE},      {"cpuquota", "CpuQuota", TRUE},
        {"cpuperiod", "CpuPeriod", TRUE},      {"memory", "Memory", TRUE},
        {"memswap", "MemorySwap", TRUE},       {"shmsize", "ShmSize", TRUE},
        {"ulimits", "Ulimits", TRUE},
    };
    g_autoptr(json_t) request = json_pack(
        "{s:[s, s], s:o, s:{s:b, s:b, s:{s:s}, s:{s:s, s:s}}}", "Cmd", PROGRAM, "build", "User",
        json_sprintf("%" PRId64, call->who->caller->uid), "HostConfig", "AutoRemove", TRUE, "Init",
        FALSE, "LogConfig", "Type", "none", "Tmpfs", "/run", "mode=1777", "/tmp", "mode=1777");
    json_t *host = json_object_get(request, "HostConfig");
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        const char *text = gf_call_parameter(call, requests[i].parameter);
        json_t *value =
            text && requests[i].is_json ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
        if (text)
            json_object_set_new(host, requests[i].field, value ? value : json_string(text));
    }
    json_object_set(host, "ExtraHosts", json_object_get(call->query, "extrahosts"));
    json_object_set_new(host, "Binds", list_mounts());
    return gf_schema_rebuild(gf_fields_container, request, error);
}

static gboolean create(GfBuildContainer *container, GError **error)
{
    GfCall *call = container->call;
    g_autoptr(json_t) warnings = json_array();
    json_decref(call->body);
    call->body = read_wishes(call, error);
    g_autoptr(GfLease) lease =
        call->body ? gf_create_confine(call->who, call->body, warnings, error) : NULL;
    g_autofree char *name = g_strdup_printf("build_%08x", g_random_int());
    gf_call_set_parameter(call, "name", name);
    if (!lease || !gf_networks_claim(call, warnings, error) || !gf_volumes_claim(call, error))
        return FALSE;
    /* A client that hangs up must not leave a container behind. */
    GfEngine engine = {NULL, call->engine.broker, -1};
    g_autoptr(json_t) created =
        gf_engine_ask(&engine, "POST", call->body, error, "/containers/create?name=%s%s", name,
                      call->owner->suffix);
    container->id = g_strdup(gf_json_text_at(created, "Id"));
    lease->container = g_strdup(container->id);
    lease->builds = TRUE;
    g_autoptr(json_t) stored =
        created ? gf_channel_ask(engine.broker, "lease", gf_record_to_json(&gf_lease_type, lease),
                                 NULL, error)
                : NULL;
    return stored != NULL;
}

/* The runtime calls while the engine starts the container, and sends two descriptors. */
static gboolean start(GfBuildContainer *container, GError **error)
{
    const GfCall *call = container->call;
    g_autoptr(json_t) details = gf_own_container(call, container->id, error);
    GF_AUTOCLOSE int starting =
        details ? gf_network_plans_prepare(call, details, FALSE, error) : -1;
    if (starting < 0)
        return FALSE;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", call->records,
               container->id);
    GF_AUTOCLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0)
        return gf_fail_errno(error, "cannot make a socket for the build");
    /* The engine goes on with the start, even if the client hangs up. */
    GfEngine engine = {NULL, call->engine.broker, -1};
    g_autoptr(json_t) started =
        gf_engine_ask(&engine, "POST", NULL, error, "/containers/%s/start", container->id);
    (void)unlink(address.sun_path);
    if (!started)
        return FALSE;

    container->channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    GF_AUTOCLOSE int namespace = -1;
    json_decref(gf_channel_receive(container->channel, &container->output));
    g_autoptr(json_t) message = gf_channel_receive(container->channel, &namespace);
    if (!message)
        return gf_fail(error, "the engine's gpufence-runtime is too old to build; tell the "
                              "administrators");
    return gf_channel_send(container->channel, message, namespace, error);
}

GfBuildContainer *gf_build_container_start(GfCall *call, GError **error)
{
    g_autoptr(GfBuildContainer) container = g_new(GfBuildContainer, 1);
    *container = (GfBuildContainer){call, NULL, -1, -1};
    return create(container, error) && start(container, error) ? g_steal_pointer(&container) : NULL;
}

void gf_build_container_free(GfBuildContainer *container)
{
    if (!container)
        return;
    GfEngine engine = {NULL, container->call->engine.broker, -1};
    if (container->id) {
        json_decref(gf_engine_ask(&engine, "DELETE", NULL, NULL, "/containers/%s?force=1&v=1",
                                  container->id));
        /* The engine may have been at it already. Until it is done, the cache is in use. */
        json_decref(gf_engine_ask(&engine, "POST", NULL, NULL,
                                  "/containers/%s/wait?condition=removed", container->id));
    }
    gf_close(&container->channel);
    gf_close(&container->output);
    g_free(container->id);
    g_free(container);
}
