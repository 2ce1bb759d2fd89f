/* What the guard sends a client. All framing is its own. */
#pragma once

#include "base/record.h"
#include "docker/http.h"

/* Each returns whether the client has had the whole of it. */
gboolean gf_reply_json(int client, int status, const json_t *body);
/* In the engine's form, with a message that starts with "gpufence:". */
gboolean gf_reply_error(int client, const GError *error, gboolean head_only, gboolean closes);
/* A success whose body follows in parts, of which an empty one is the last. `headers` are lines. */
gboolean gf_reply_begin(GfHttp *client, const char *headers);
gboolean gf_reply_part(GfHttp *client, const char *data, gsize length);
/* Passes on an answer of the engine's, whose head has been read. */
gboolean gf_reply_relay(GfHttp *client, GfHttp *answer);
/* The same, with another body. */
gboolean gf_reply_changed(GfHttp *client, const GfHttp *answer, const char *body);
/* The same, where the engine has turned the connection into a raw stream. */
void gf_reply_tunnel(GfHttp *client, GfHttp *answer);
