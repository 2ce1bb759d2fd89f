/* Refuses what would take more of the engine's disk, for a user who is over their limit. */
#pragma once

#include "docker/proxy/call.h"

/* The user's limit, in bytes; GF_UNKNOWN on failure. */
gint64 gf_disk_own_limit(const GfCall *call, GError **error);
/* Fails unless `need` more bytes fit. `what` starts the refusal, as "docker pull" does. */
gboolean gf_disk_check(const GfCall *call, const char *what, gint64 need, GError **error);
/*
 * The same for a container, by the request for it or by its details. One with --rm passes, so that
 * the user can tidy a volume or copy it elsewhere; far over the limit, only if it cannot write.
 */
gboolean gf_disk_check_container(const GfCall *call, const json_t *container, GError **error);
/* Whether the user was over the limit when they were last measured. */
gboolean gf_disk_was_over(const GfCall *call);

/* The bytes that are left under the limit. GF_UNKNOWN, with a refusal of `what`, if it is passed.
 */
gint64 gf_disk_room(const GfCall *call, const char *what, GError **error);
/* The refusal for what would not fit even if the user removed everything. */
gboolean gf_disk_refuse_too_large(const char *what, gint64 limit, GError **error);

/* The bytes that a container has written, as the engine counts them; 0 if it has gone. */
gint64 gf_disk_of_container(const GfCall *call, const char *id);
/* The bytes that a volume takes now, by the engine's name for it; likewise. */
gint64 gf_disk_of_volume(const GfCall *call, const char *name);
/* What to tell the user, if the container has been stopped for writing since that time; or NULL. */
char *gf_disk_explain_stop(const GfCall *call, const char *container, gint64 since);
