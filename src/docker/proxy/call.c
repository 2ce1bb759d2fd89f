#include "docker/proxy/call.h"

#include "docker/proxy/filters.h"
#include "docker/proxy/reply.h"
#include "docker/proxy/show.h"

#include <string.h>

#define REFUSAL_LIMIT (4 << 20)

void gf_call_clear(GfCall *call)
{
    gf_owner_free(call->owner);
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

void gf_call_set_parameter(GfCall *call, const char *name, const char *value)
{
    json_object_set_new(call->query, name, json_pack("[s]", value));
}

gboolean gf_call_filter(GfCall *call, gboolean to_own, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error);
    if (filters)
        gf_filters_write(call, to_own ? gf_requester_narrow(call->who, filters) : filters);
    return filters != NULL;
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
    g_autoptr(json_t) taken = body, shown = body ? gf_show(call->owner, taken) : NULL;
    call->is_last = shown && !gf_reply_json(gf_http_socket(call->client), status, shown);
    return shown != NULL;
}

/* In the engine's own words, which programs look for. */
static gboolean relay_refusal(GfCall *call, GfHttp *answer, GError **error)
{
    g_autoptr(GString) text = gf_http_read_body(answer, REFUSAL_LIMIT, error);
    g_autofree char *shown = text ? gf_owner_hide(call->owner, text->str) : NULL;
    call->is_last = shown && !gf_reply_changed(call->client, answer, shown);
    return shown != NULL;
}

gboolean gf_call_relay(GfCall *call, GfHttp *answer, GError **error)
{
    if (!answer || !gf_http_read_head(answer, error))
        return FALSE;
    if (gf_http_status(answer) >= GF_HTTP_BAD_REQUEST && call->owner &&
        !g_str_equal(gf_http_method(call->client), "HEAD"))
        return relay_refusal(call, answer, error);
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

gboolean gf_call_pass_json(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    return answer && gf_http_read_head(answer, error) &&
           gf_call_answer(call, gf_http_status(answer), gf_engine_read(answer, error));
}

/* NULL for a line that is dropped. */
static char *show_line(const GfCall *call, const char *text,
                       gboolean (*keeps)(const GfCall *call, json_t *line))
{
    /* Not parsed, as Jansson refuses the 2^64 - 1 with which statistics say "no limit". */
    if (!keeps)
        return gf_owner_hide(call->owner, text);
    g_autoptr(json_t) line = json_loads(text, JSON_ALLOW_NUL, NULL);
    g_autoptr(json_t) shown = line && keeps(call, line) ? gf_show(call->owner, line) : NULL;
    return shown ? json_dumps(shown, JSON_COMPACT) : NULL;
}

/* Each line is a chunk of its own, as Docker's Python SDK expects. */
static gboolean send_lines(const GfCall *call, GString *pending,
                           gboolean (*keeps)(const GfCall *call, json_t *line))
{
    for (char *end; (end = memchr(pending->str, '\n', pending->len));) {
        *end = '\0';
        g_autofree char *text = show_line(call, pending->str, keeps);
        g_string_erase(pending, 0, end - pending->str + 1);
        g_autofree char *ended = text ? g_strconcat(text, "\n", NULL) : NULL;
        if (ended && !gf_reply_part(call->client, ended, strlen(ended)))
            return FALSE;
    }
    return TRUE;
}

gboolean gf_call_pass_lines(GfCall *call, gboolean (*keeps)(const GfCall *call, json_t *line),
                            GError **error)
{
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    if (!answer || !gf_http_read_head(answer, error))
        return FALSE;
    if (gf_http_status(answer) != GF_HTTP_OK)
        return relay_refusal(call, answer, error);
    g_autoptr(GString) pending = g_string_new(NULL);
    const GString *part = NULL;
    gboolean goes_on = gf_reply_begin(call->client, "Content-Type: application/json\r\n");
    while (goes_on && (part = gf_http_read_part(answer, NULL)) && part->len > 0)
        goes_on =
            send_lines(call, g_string_append_len(pending, part->str, (gssize)part->len), keeps);
    call->is_last = !goes_on || !part || !gf_reply_part(call->client, "", 0);
    return TRUE;
}

gboolean gf_call_pass_stream(GfCall *call, GError **error)
{
    g_autoptr(GfHttp) answer =
        gf_call_begin(call, "Connection: Upgrade\r\nUpgrade: tcp\r\n", error);
    return gf_call_relay(call, answer, error);
}
