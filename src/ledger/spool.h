/* Events that hooks leave for the log, as they may not wait for the node's lock to write it. */
#pragma once

#include "ledger/types/event.h"

/* On a full disk the event is lost. */
void gf_spool_add(const GfEvent *event);
void gf_spool_notice(const char *text);

/* Removes and returns the events, oldest first. The caller holds the node's lock. */
GPtrArray *gf_spool_take(void);
