#include "docker/proxy/containers/create.h"

#include "docker/engine.h"

#include <unistd.h>

/* The runtime lowers them. Guides prescribe memlock=-1, so this is no refusal. */
static void warn_of_limits(const GfCaller *caller, const json_t *host, json_t *warnings)
{
    size_t at;
    const json_t *limit;
    json_array_foreach (json_object_get(host, "Ulimits"), at, limit) {
        const char *name = gf_json_text_at(limit, "Name");
        guint64 own;
        if (name && gf_caller_limit(caller, name, &own) &&
            (guint64)json_integer_value(json_object_get(limit, "Hard")) > own)
            gf_create_warn(warnings, "--ulimit %s is held to the job's own limit, %" PRIu64, name,
                           own);
    }
}

/* Guides ask for the host's IPC to get a large /dev/shm. The job's memory limit bounds this one. */
static void replace_host_ipc(json_t *host)
{
    const char *mode = gf_json_text_at(host, "IpcMode");
    if (g_strcmp0(mode, "host") == 0)
        json_object_set_new(host, "ShmSize",
                            json_integer(sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE)));
    if (g_strcmp0(mode, "none") != 0)
        json_object_set_new(host, "IpcMode", json_string("private"));
}

static void note_binds(json_t *request, const GfLease *lease)
{
    g_autoptr(json_t) binds = json_array();
    GF_FOREACH (const GfBind, bind, lease->binds)
        json_array_append_new(binds, gf_record_to_json(&gf_bind_type, bind));
    g_autofree char *text = json_dumps(binds, JSON_COMPACT);
    json_object_set_new(gf_json_part(request, "Labels"), GF_LABEL_BINDS, json_string(text));
}

GfLease *gf_create_confine(const GfRequester *who, json_t *request, json_t *warnings,
                           GError **error)
{
    g_autoptr(GfLease) lease = gf_record_new(&gf_lease_type);
    lease->caller = gf_record_copy(&gf_caller_type, who->caller);
    lease->has_network_plan = TRUE;
    json_t *host = gf_json_part(request, "HostConfig");
    if (!gf_create_take_user(who, request, lease, error) ||
        !gf_create_take_devices(who, request, lease, warnings, error) ||
        !gf_create_take_mounts(request, host, lease, error))
        return NULL;

    gf_create_drop_options(who, lease, host, warnings);
    warn_of_limits(who->caller, host, warnings);
    replace_host_ipc(host);
    gf_requester_label(who, request);
    note_binds(request, lease);
    json_object_update_new(host, json_pack("{s:s, s:[s]}", "Runtime", GF_RUNTIME_NAME,
                                           "SecurityOpt", "no-new-privileges"));
    if (!lease->as_image_user)
        json_object_set_new(host, "CapDrop", json_pack("[s]", "ALL"));
    return g_steal_pointer(&lease);
}
