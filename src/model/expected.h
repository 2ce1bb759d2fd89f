/* Processes that hold GPUs as part of running the node: driver daemons and monitors. */
#pragma once

#include "model/settings.h"

/* Accounts below this belong to the system, not to people. */
#define GF_FIRST_USER_UID 1000

gboolean gf_uid_is_system(gint64 uid);

/* Whether a hold is expected. A name alone is never enough, as any user can choose one. */
gboolean gf_expected_holder(const GfSettings *settings, const GfProcess *process,
                            const GfHold *hold);

/* Whether an executable's name, or the kernel's short form of it, is on the built-in list. */
gboolean gf_expected_name(const char *name);
