/* One request, on its way from a client to the engine. */
#pragma once

#include "docker/owner.h"
#include "docker/proxy/requester.h"

typedef struct {
    GfHttp *client;
    GfEngine engine;
    const GfRequester *who;
    int records;    /* the caller's folder, for docker/records.h */
    GfOwner *owner; /* NULL for a request that concerns no object */

    char *version;    /* "/v1.41", or "" */
    const char *path; /* of its route, with a * for `subject` */
    char *subject;    /* once it is known to be the user's: its whole id, or its name */
    json_t *details;  /* what the engine says of it, if it was asked */
    json_t *query;    /* a list of texts for each parameter */
    json_t *body;     /* as rebuilt; or NULL */

    gboolean is_last; /* the connection can take no further request */
} GfCall;

void gf_call_clear(GfCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfCall, gf_call_clear)

/* A parameter's value, or NULL. */
const char *gf_call_parameter(const GfCall *call, const char *name);
void gf_call_set_parameter(GfCall *call, const char *name, const char *value);
/* Replaces the client's filters with rebuilt ones, narrowed to the user's own objects if asked. */
gboolean gf_call_filter(GfCall *call, gboolean to_own, GError **error);

/* Sends the call to the engine. For `headers`, see gf_engine_begin(). */
GfHttp *gf_call_begin(GfCall *call, const char *headers, GError **error);
/* Sends it, and returns the engine's JSON. */
json_t *gf_call_ask(GfCall *call, GError **error);

/*
 * These answer the client, unless they fail; so does every route's handler. The first takes `body`,
 * and sends what gf_show() makes of it. The second sends on the engine's answer to a call that has
 * been begun; NULL stands for a failure.
 */
gboolean gf_call_answer(GfCall *call, int status, json_t *body);
gboolean gf_call_relay(GfCall *call, GfHttp *answer, GError **error);
/* Sends the call to the engine, and its answer on. */
gboolean gf_call_pass(GfCall *call, GError **error);
/* The same, for an answer that may have the user's names in it. */
gboolean gf_call_pass_json(GfCall *call, GError **error);
/* The same, for a stream of lines of JSON. `keeps`, unless NULL, may change a line or drop it. */
gboolean gf_call_pass_lines(GfCall *call, gboolean (*keeps)(const GfCall *call, json_t *line),
                            GError **error);
/* The same, for a raw stream. */
gboolean gf_call_pass_stream(GfCall *call, GError **error);
