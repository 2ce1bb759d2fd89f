#include "docker/proxy/messages.h"

#include "base/text.h"
#include "docker/proxy/reply.h"

#include <string.h>

void gf_messages_begin(GfMessages *messages)
{
    if (!messages->is_begun)
        messages->call->is_last |=
            !gf_reply_begin(messages->call->client, "Content-Type: application/json\r\n");
    messages->is_begun = TRUE;
}

gboolean gf_messages_send(const json_t *message, gpointer messages)
{
    GfCall *call = ((GfMessages *)messages)->call;
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text ? text : "{}", "\r\n", NULL);
    gf_messages_begin(messages);
    call->is_last |= !gf_reply_part(call->client, line, strlen(line));
    return !call->is_last;
}

gboolean gf_messages_end(GfMessages *messages, gboolean has_succeeded, GError **error)
{
    if (!has_succeeded && !messages->is_begun)
        return FALSE;
    if (!has_succeeded) {
        g_autofree char *cause = gf_text_printable((*error)->message);
        g_autoptr(json_t) text = json_sprintf("gpufence: %s", cause);
        g_autoptr(json_t) message =
            json_pack("{s:{s:O}, s:O}", "errorDetail", "message", text, "error", text);
        gf_messages_send(message, messages);
        g_clear_error(error);
    }
    gf_messages_begin(messages);
    messages->call->is_last |= !gf_reply_part(messages->call->client, "", 0);
    return TRUE;
}
