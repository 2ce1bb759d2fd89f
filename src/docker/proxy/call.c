#include "docker/proxy/call.h"

#include "docker/proxy/reply.h"

#include <string.h>

void gf_call_clear(GfCall *call)
{
    g_free(call->version);
    g_free(call->subject);
    json_decref(call->details);
    json_decref(call->query);
    json_decref(call->body);
}

const char *gf_call_parameter(const GfCall *call, const char *name)
{
    return json_string_value(json_array_get(json_object_get(call->query, name), 0));
}

/* Each filter is a list of texts, or has them as its keys. */
static gboolean rebuild_filter(json_t *filter, json_t *rebuilt)
{
    const char *key;
    const json_t *value;
    size_t at;
    json_object_foreach (filter, key, value)
        json_object_set_new(rebuilt, key, json_true());
    json_array_foreach (filter, at, value)
        if (json_object_set_new(rebuilt, json_string_value(value), json_true()) != 0)
            return FALSE;
    return json_is_object(filter) || json_is_array(filter);
}

gboolean gf_call_filter(GfCall *call, gboolean to_own, GError **error)
{
    const char *text = gf_call_parameter(call, "filters"), *name;
    g_autoptr(json_t) asked = json_loads(text && *text ? text : "{}", 0, NULL);
    g_autoptr(json_t) filters = json_object();
    gboolean is_valid = json_is_object(asked);
    json_t *filter;
    json_object_foreach (asked, name, filter)
        is_valid &= rebuild_filter(filter, gf_json_part(filters, name));
    if (!is_valid)
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the filters are not lists of texts");
    g_autofree char *rebuilt =
        json_dumps(to_own ? gf_applicant_narrow(call->who, filters) : filters, JSON_COMPACT);
    return json_object_set_new(call->query, "filters", json_pack("[s]", rebuilt)) == 0;
}

static char *build_target(const GfCall *call)
{
    GString *target = g_string_new(call->version);
    for (const char *at = call->path; *at; at++)
        if (*at == '*')
            g_string_append_uri_escaped(target, call->subject, "/:@", FALSE);
        else
            g_string_append_c(target, *at);

    char separator = '?';
    const char *name;
    const json_t *values, *value;
    size_t at;
    json_object_foreach (call->query, name, values) {
        json_array_foreach (values, at, value) {
            g_string_append_printf(target, "%c%s=", separator, name);
            g_string_append_uri_escaped(target, json_string_value(value), NULL, FALSE);
            separator = '&';
        }
    }
    return g_string_free(target, FALSE);
}

GfHttp *gf_call_begin(GfCall *call, const char *headers, GError **error)
{
    g_autofree char *target = build_target(call);
    return gf_engine_begin(&call->engine, gf_http_method(call->client), target, headers, call->body,
                           error);
}

json_t *gf_call_ask(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    return answer && gf_http_read_head(answer, error) ? gf_engine_read(answer, error) : NULL;
}

gboolean gf_call_answer(GfCall *call, int status, json_t *body)
{
    call->is_last = body && !gf_reply_json(gf_http_socket(call->client), status, body);
    json_decref(body);
    return body != NULL;
}

gboolean gf_call_relay(GfCall *call, GfHttp *answer, GError **error)
{
    if (!answer || !gf_http_read_head(answer, error))
        return FALSE;
    /* Until the engine has switched, it would take the client's bytes for another request. */
    if (gf_http_status(answer) == GF_HTTP_SWITCHING) {
        gf_reply_tunnel(call->client, answer);
        call->is_last = TRUE;
    } else {
        call->is_last = !gf_reply_relay(call->client, answer);
    }
    return TRUE;
}

gboolean gf_call_pass(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    return gf_call_relay(call, answer, error);
}

gboolean gf_call_pass_own(GfCall *call, GError **error)
{
    return gf_call_filter(call, TRUE, error) && gf_call_pass(call, error);
}

gboolean gf_call_pass_stream(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer =
        gf_call_begin(call, "Connection: Upgrade\r\nUpgrade: tcp\r\n", error);
    return gf_call_relay(call, answer, error);
}
