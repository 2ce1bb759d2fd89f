/*
 * The uids of the users whom gpufence.conf exempts. slurmctld holds its locks while it calls the
 * plugin, so a name service is never asked from within it. The caller lets one thread in at a time.
 */
#pragma once

#include "model/settings.h"

/* Starts finding them. A name keeps its former uid until a name service gives another. */
void gf_exempt_look_up(const GfSettings *settings);
void gf_exempt_forget(void);

/* Whether some name has no uid yet, and an answer is still awaited. It never waits. */
gboolean gf_exempt_is_pending(void);
/* The name under which a user is exempt anywhere; else NULL. */
const char *gf_exempt_name(guint32 uid);
