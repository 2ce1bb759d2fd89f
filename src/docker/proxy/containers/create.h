/* Turns a request for a container into one that gives no power beyond the user's own. No I/O. */
#pragma once

#include "docker/proxy/requester.h"

/*
 * The container's binds, for `docker inspect` and `docker cp`. Nothing that matters relies on it.
 */
#define GF_LABEL_BINDS "gpufence.binds"

/*
 * `request` has been rebuilt by gf_fields_container, and is changed. What the runtime is to add
 * goes into the lease. Its networks and volumes have yet to be shown to be the user's.
 */
GfLease *gf_create_confine(const GfRequester *who, json_t *request, json_t *warnings,
                           GError **error);

/* The parts of that. Each takes its fields out of `host`, the request's HostConfig. */
gboolean gf_create_take_user(const GfRequester *who, json_t *request, GfLease *lease,
                             GError **error);
gboolean gf_create_take_devices(const GfRequester *who, json_t *request, GfLease *lease,
                                json_t *warnings, GError **error);
void gf_create_drop_options(const GfRequester *who, const GfLease *lease, json_t *host,
                            json_t *warnings);
gboolean gf_create_take_mounts(json_t *request, json_t *host, GfLease *lease, GError **error);

/* The "User" of an exec, in a container whose lease has `as_image_user` or not. */
gboolean gf_create_take_exec_user(const GfRequester *who, json_t *request, gboolean has_image_users,
                                  GError **error);

/* Whether the request may name a GPU by a UUID that the job's entry has yet to learn. */
gboolean gf_create_needs_uuids(const GfRequester *who, const json_t *request);
void gf_create_warn(json_t *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
