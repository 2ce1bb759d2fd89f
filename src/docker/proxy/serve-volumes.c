#include "docker/proxy/handlers.h"
#include "docker/proxy/own.h"

/* For a name that is taken, the engine returns that volume, with the labels that it has. */
static json_t *create_volume(const GfCall *call, json_t *request, GError **error)
{
    gf_applicant_label(call->who, request);
    g_autoptr(json_t) volume =
        gf_engine_ask(&call->engine, "POST", request, error, "%s/volumes/create", call->version);
    if (!volume || gf_applicant_owns(call->who, volume, "Labels"))
        return g_steal_pointer(&volume);
    gf_http_fail(
        error, GF_HTTP_CONFLICT,
        "the volume name %s is refused, as it is someone else's on this node; choose another",
        gf_json_text_at(request, "Name"));
    return NULL;
}

gboolean gf_serve_volume_create(GfCall *call, GError **error)
{
    return gf_call_answer(call, GF_HTTP_CREATED, create_volume(call, call->body, error));
}

static gboolean claim(const GfCall *call, json_t *mount, GError **error)
{
    const char *name = gf_json_text_at(mount, "Source");
    if (g_strcmp0(gf_json_text_at(mount, "Type"), "volume") != 0)
        return TRUE;
    json_t *options = gf_json_part(mount, "VolumeOptions");
    /*
     * The engine fills a volume from the image as root, so the user must have no way into it yet.
     */
    if (!name || !*name) {
        json_object_del(options, "Labels");
        return TRUE;
    }
    json_object_set_new(options, "NoCopy", json_true());
    gf_applicant_label(call->who, options);

    g_autoptr(GError) missing = NULL;
    g_autoptr(json_t) volume = gf_own_volume(call, name, &missing);
    g_autoptr(json_t) request =
        json_pack("{s:s, s:O}", "Name", name, "Labels", json_object_get(options, "Labels"));
    if (!volume)
        volume = create_volume(call, request, error);
    return volume != NULL;
}

gboolean gf_volumes_claim(const GfCall *call, GError **error)
{
    size_t at;
    json_t *mount;
    json_array_foreach (gf_json_at(call->body, "HostConfig/Mounts"), at, mount)
        if (!claim(call, mount, error))
            return FALSE;
    return TRUE;
}
