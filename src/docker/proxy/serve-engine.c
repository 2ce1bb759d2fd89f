/* The engine as a whole, and its images. */
#include "docker/proxy/fields.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/own.h"

#include <string.h>

static json_t *count_in_state(const json_t *containers, const char *states)
{
    json_int_t count = 0;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container)
        count += gf_matches(states, gf_json_text_at(container, "State"));
    return json_integer(count);
}

gboolean gf_serve_info(GfCall *call, GError **error)
{
    g_autoptr(json_t) own = gf_own_containers(call, error);
    json_t *info = own ? gf_call_ask(call, error) : NULL;
    json_object_update_new(info, json_pack("{s:o, s:o, s:o, s:o}", "Containers",
                                           count_in_state(own, ".*"), "ContainersRunning",
                                           count_in_state(own, "running"), "ContainersPaused",
                                           count_in_state(own, "paused"), "ContainersStopped",
                                           count_in_state(own, "created|exited|dead")));
    return gf_call_answer(call, GF_HTTP_OK, info);
}

gboolean gf_serve_image_list(GfCall *call, GError **error)
{
    return gf_call_filter(call, FALSE, error) && gf_call_pass(call, error);
}

gboolean gf_serve_with_login(GfCall *call, GError **error)
{
    const char *login = gf_http_header(call->client, "X-Registry-Auth");
    if (login && !gf_matches("[\\w+/=-]*", login))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "X-Registry-Auth is not in Base64");
    g_autofree char *header = login ? g_strconcat("X-Registry-Auth: ", login, "\r\n", NULL) : NULL;
    g_autoptr(GfHttp) answer = gf_call_begin(call, header ? header : "", error);
    return gf_call_relay(call, answer, error);
}

/* What the engine would pull, with its tag or digest. NULL if there is neither. */
static char *name_pulled_image(const char *image, const char *tag)
{
    g_autofree char *name = g_strndup(image, strcspn(image, "@"));
    char *colon = strchr(strrchr(name, '/') ? strrchr(name, '/') : name, ':');
    if (!tag)
        return colon || strchr(image, '@') ? g_strdup(image) : NULL;
    if (colon)
        *colon = '\0';
    return g_strconcat(name, strchr(tag, ':') ? "@" : ":", tag, NULL);
}

/* A tag follows its registry. But one that root has made here may be anyone's to claim there. */
gboolean gf_serve_pull(GfCall *call, GError **error)
{
    const char *image = gf_call_parameter(call, "fromImage");
    g_autofree char *name = image ? name_pulled_image(image, gf_call_parameter(call, "tag")) : NULL;
    if (image && !name)
        return gf_refuse(error, "docker pull --all-tags is refused; pull one tag at a time");
    if (!gf_matches(GF_IMAGE_PATTERN, name))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "that is not the name of an image");
    g_autoptr(json_t) present =
        gf_engine_ask(&call->engine, "GET", NULL, NULL, "/images/%s/json", name);
    if (present && json_array_size(json_object_get(present, "RepoDigests")) == 0)
        return gf_refuse(error,
                         "docker pull %s is refused, as it would replace an image that was "
                         "made on this node; use that as it is",
                         name);
    json_object_set_new(call->query, "fromImage", json_pack("[s]", name));
    json_object_del(call->query, "tag");
    return gf_serve_with_login(call, error);
}
