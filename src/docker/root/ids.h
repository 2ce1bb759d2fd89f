/* The reserved range of ids, [docker] id_range, of which each user gets one block. */
#pragma once

#include "ledger/types/user-map.h"
#include "model/settings.h"

/* A link for each block that is taken: from its first id, to its user's. */
#define GF_IDS_FOLDER "/var/lib/gpufence/ids"

gboolean gf_ids_are_reserved(const GfGuardSettings *settings, gint64 id);

/*
 * The first id of the user's block, for uids and gids alike. Fails with GF_UNKNOWN if none is free,
 * or if the range may have ids of someone else's. Needs root.
 */
gint64 gf_ids_claim(const GfGuardSettings *settings, gint64 uid, GError **error);
