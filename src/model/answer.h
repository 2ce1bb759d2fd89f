/*
 * What a node sends to `check --nodes`: its snapshot on one line, without the controller's records,
 * and with a digest for each file that the asker has too. So its size is not the cluster's.
 */
#pragma once

#include "model/snapshot.h"

/* `known` is a comma list of digests. */
json_t *gf_answer_to_json(const GfSnapshot *snapshot, const char *known);

/* An unparsed snapshot that borrows from `pool`. On failure, `cause` is set with `error`. */
GfSnapshot *gf_answer_parse(const char *line, GHashTable *pool, GfAbsenceCause *cause,
                            GError **error);
