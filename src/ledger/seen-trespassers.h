/* For each GPU, the processes that were last seen using it without a grant. */
#pragma once

#include "ledger/types/event.h"

/* `user` names a process and a GPU's file. */
void gf_seen_trespassers_add(const GfEvent *user);
/* Forgets those that were added before `moment`, which is a g_get_real_time(). */
void gf_seen_trespassers_expire(gint64 moment);
/* A GfEvent for each that is on this GPU, unless its pid has gone. One may be there twice. */
GPtrArray *gf_seen_trespassers_read(const char *device);
