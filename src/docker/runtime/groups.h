/*
 * A container's supplementary groups. Before 1.3, runc looks each number up as a name in the
 * image's /etc/group, where it may stand for any group at all. So the runtime is not left to set
 * them.
 */
#pragma once

#include "ledger/types/lease.h"

/*
 * Takes on the user's, and makes setgroups() do nothing, for this process and all that it starts.
 */
gboolean gf_groups_fix(const GfCaller *user, GError **error);
