/* An answer that is a stream of JSON messages. Until the first of them, a failure has a status. */
#pragma once

#include "docker/proxy/call.h"

typedef struct {
    GfCall *call;
    gboolean is_begun;
} GfMessages;

/* Begins the stream, if no message has. */
void gf_messages_begin(GfMessages *messages);
/* A GfProgress, for a GfMessages. */
gboolean gf_messages_send(const json_t *message, gpointer messages);
/* As a route's handler returns. Once the stream has begun, a failure becomes its last message. */
gboolean gf_messages_end(GfMessages *messages, gboolean has_succeeded, GError **error);
