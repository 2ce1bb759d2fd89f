/* The fence's log by user and program: who would lose what under enforce. */
#pragma once

#include "ledger/types/event.h"

/* `events` are the log's, with their users named. Notices are left out. */
void gf_log_summary_text(GString *out, const GPtrArray *events);
json_t *gf_log_summary_json(const GPtrArray *events);
