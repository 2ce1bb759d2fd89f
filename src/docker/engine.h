/* Requests to the Docker engine, each on a connection of its own and all in our own words. */
#pragma once

#include "base/record.h"
#include "docker/http.h"
#include "host/docker.h"

/* Users do not see labels that start so. */
#define GF_LABEL_PREFIX "gpufence."
/* On each container, volume and network that the guard makes. They do not say whose it is. */
#define GF_LABEL_UID "gpufence.uid"
#define GF_LABEL_NODE "gpufence.node"
#define GF_LABEL_JOB "gpufence.job"
#define GF_LABEL_CGROUP "gpufence.cgroup"

typedef struct {
    const char *socket; /* for root. Without it, the broker makes the connection */
    int broker;
    int watched; /* a client's socket, or -1: once that hangs up, no answer is waited for */
} GfEngine;

int gf_engine_connect(const char *path, GError **error);

/*
 * Sends a request. `headers` are whole lines. If they announce a chunked body the caller sends it;
 * else it is `body`, which may be NULL.
 */
GfHttp *gf_engine_begin(const GfEngine *engine, const char *method, const char *target,
                        const char *headers, const json_t *body, GError **error);
/* The JSON of an answer whose head has been read; null if it has none. A refusal is a failure. */
json_t *gf_engine_read(GfHttp *answer, GError **error);
/* All of that at once. */
json_t *gf_engine_ask(const GfEngine *engine, const char *method, const json_t *body,
                      GError **error, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* "filters=...", for a query. Takes the object. */
char *gf_engine_filters(json_t *filters);
