/* A client's filters. The guard applies those that the engine would apply to its own names. */
#pragma once

#include "docker/proxy/call.h"

/* An object with an object for each filter, whose keys are its values. */
json_t *gf_filters_read(const GfCall *call, GError **error);
/* Makes them the call's. */
void gf_filters_write(GfCall *call, const json_t *filters);
/* Moves one filter, if it is there, into a new object of filters. */
void gf_filters_move(json_t *filters, const char *name, json_t *to);
/* Gives a filter the engine's name for each of its values too. */
void gf_filters_add_engine_names(json_t *filters, const char *name, const GfOwner *owner);

/* Whether the filter is absent, or has a regular expression that matches a part of `text`. */
gboolean gf_filters_match(const json_t *filters, const char *name, const char *text);

/* Fails if a prune has a filter that is not among `known`, a comma list, or a malformed `until`. */
gboolean gf_filters_check_prune(const json_t *filters, const char *known, GError **error);
/* Whether `label`, `label!` and `until` let an object go. `created` is in seconds since 1970. */
gboolean gf_filters_allow_prune(const json_t *filters, const json_t *labels, gint64 created);
