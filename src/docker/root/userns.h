/*
 * A container's user namespace. It owns no other namespace, so its root has no power over mounts,
 * devices or the network. For root, in a process with one thread.
 */
#pragma once

#include "ledger/types/user-map.h"

/*
 * A descriptor of a new namespace, or -1. `uids` and `gids` are as /proc/PID/uid_map takes them.
 * Besides root, only `owner` can join it.
 */
int gf_userns_make(const char *uids, const char *gids, uid_t owner, gboolean may_set_groups,
                   GError **error);
/* One for the container's processes. Nobody can shed a group in it. */
int gf_userns_open(const GfUserMap *map, const GfCaller *caller, GError **error);
/* The same with GF_ID_NODE_ROOTS too, for mounts only: no process may ever join this one. */
int gf_userns_open_for_layers(const GfUserMap *map, const GfCaller *caller, GError **error);
