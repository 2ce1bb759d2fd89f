#include "docker/channel.h"
#include "docker/proxy/create.h"
#include "docker/proxy/handlers.h"

#include <string.h>

static gboolean tell_clerk(const GfCall *call, const char *verb, const GfRecordType *type,
                           gconstpointer record, GError **error)
{
    g_autoptr(json_t) answer =
        gf_channel_ask(call->engine.clerk, verb, gf_record_to_json(type, record), NULL, error);
    return answer != NULL;
}

/* The engine's words would give the id of whoever has the name. */
static gboolean reword(const GfCall *call, GError **error)
{
    const char *name = gf_call_parameter(call, "name");
    if ((*error)->code == GF_HTTP_CONFLICT && name)
        gf_replace(&(*error)->message,
                   g_strdup_printf("the container name \"%s\" is already in use on this node; "
                                   "remove that container if it is yours, or choose another --name",
                                   name));
    else if (strstr((*error)->message, "untime") && strstr((*error)->message, GF_RUNTIME_NAME))
        gf_replace(&(*error)->message,
                   g_strdup("the Docker engine has no runtime named " GF_RUNTIME_NAME
                            "; ask the administrators to add it to daemon.json"));
    return FALSE;
}

/* Only root can ask the driver. */
static void learn_uuids(const GfCall *call)
{
    g_autoptr(json_t) uuids = gf_channel_ask(call->engine.clerk, "uuids", NULL, NULL, NULL);
    GF_FOREACH (GfCard, card, call->who->entry->cards)
        if (!card->gpu->uuid)
            card->gpu->uuid =
                g_strdup(json_string_value(json_object_get(uuids, card->gpu->device)));
}

gboolean gf_serve_create(GfCall *call, GError **error)
{
    if (gf_create_needs_uuids(call->who, call->body))
        learn_uuids(call);
    g_autoptr(json_t) warnings = json_array();
    g_autoptr(GfLease) lease = gf_create_confine(call->who, call->body, warnings, error);
    if (!lease)
        return FALSE;
    GF_FOREACH (const GfBind, bind, lease->binds)
        if (!tell_clerk(call, "reach", &gf_bind_type, bind, error))
            return FALSE;
    if (!gf_networks_claim(call, error) || !gf_volumes_claim(call, error)) {
        /* A client would take "not found" to be about the image, and pull that. */
        if ((*error)->code == GF_HTTP_NOT_FOUND)
            (*error)->code = GF_HTTP_BAD_REQUEST;
        return FALSE;
    }

    /* From here on, a client that hangs up must not leave a container without its lease. */
    call->engine.watched = -1;
    g_autoptr(json_t) created = gf_call_ask(call, error);
    if (!created)
        return reword(call, error);
    lease->container = g_strdup(gf_json_text_at(created, "Id"));
    /* Now that its volumes are in use, no other can take their names. */
    if (!gf_volumes_claim(call, error) ||
        !tell_clerk(call, "lease", &gf_lease_type, lease, error)) {
        json_decref(gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/containers/%s?v=1",
                                  lease->container ? lease->container : ""));
        return FALSE;
    }
    json_array_extend(warnings, json_object_get(created, "Warnings"));
    json_object_set(created, "Warnings", warnings);
    return gf_call_answer(call, GF_HTTP_CREATED, g_steal_pointer(&created));
}

/* Read, not passed on, so that a refusal of the runtime's starts with our name. */
gboolean gf_serve_start(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    return answer && gf_http_read_head(answer, error) &&
           gf_call_answer(call, gf_http_status(answer), gf_engine_read(answer, error));
}

gboolean gf_serve_rename(GfCall *call, GError **error)
{
    if (gf_call_answer(call, GF_HTTP_NO_CONTENT, gf_call_ask(call, error)))
        return TRUE;
    if (strstr((*error)->message, "already in use"))
        (*error)->code = GF_HTTP_CONFLICT;
    return reword(call, error);
}

GPtrArray *gf_container_binds(const json_t *details)
{
    GPtrArray *binds = g_ptr_array_new_with_free_func(gf_bind_free);
    const char *label = gf_json_text_at(details, "Config/Labels/" GF_LABEL_BINDS);
    g_autoptr(json_t) list = json_loads(label ? label : "", 0, NULL);
    size_t at;
    const json_t *item;
    json_array_foreach (list, at, item) {
        GfBind *bind = gf_record_from_json(&gf_bind_type, item, NULL);
        if (bind)
            g_ptr_array_add(binds, bind);
    }
    return binds;
}

/* The engine knows only the tmpfs that holds each one's place. */
static void show_binds(json_t *mounts, const char *target_key, const GPtrArray *binds)
{
    size_t at;
    json_t *mount;
    json_array_foreach (mounts, at, mount) {
        GF_FOREACH (const GfBind, bind, binds) {
            if (g_strcmp0(gf_json_text_at(mount, target_key), bind->target) != 0)
                continue;
            gboolean has_rw = json_object_get(mount, "RW") != NULL;
            json_object_update_new(mount, json_pack("{s:s, s:s, s:b}", "Type", "bind", "Source",
                                                    bind->source, has_rw ? "RW" : "ReadOnly",
                                                    has_rw != bind->read_only));
        }
    }
}

gboolean gf_serve_inspect(GfCall *call, GError **error)
{
    json_t *details =
        json_object_size(call->query) > 0 ? gf_call_ask(call, error) : json_incref(call->details);
    g_autoptr(GPtrArray) binds = gf_container_binds(details);
    show_binds(json_object_get(details, "Mounts"), "Destination", binds);
    show_binds(gf_json_at(details, "HostConfig/Mounts"), "Target", binds);
    return gf_call_answer(call, GF_HTTP_OK, details);
}

gboolean gf_serve_exec(GfCall *call, GError **error)
{
    const char *user = gf_json_text_at(call->body, "User");
    return (!user || !*user || gf_applicant_set_user(call->who, call->body, error)) &&
           gf_call_pass(call, error);
}
