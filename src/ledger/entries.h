/* One job's entry in the ledger. Whoever writes, removes or retires it holds that job's lock. */
#pragma once

#include "ledger/types/entry.h"

char *gf_entry_path(const GfEntry *entry);
/* Of its file as it is now, by gf_store_stamp(). */
gint64 gf_entry_stamp(const GfEntry *entry);
/* NULL if there is none, or it cannot be read. */
GfEntry *gf_entry_read(const char *node, gint64 job);
gboolean gf_entry_write(GfEntry *entry, GError **error);
void gf_entry_remove(const char *node, gint64 job);
/* Removes it, but a job that had GPUs is remembered among the latest that have ended. */
void gf_entry_retire(const GfEntry *entry);
/* Forgets the oldest of those. */
void gf_entries_prune(void);

/* Each run of a job on this machine, oldest first. Fails if one is not the caller's to read. */
GPtrArray *gf_entries_of_job(gint64 job, GError **error);
/* Those that were retired since `moment`, which is a g_get_real_time(). */
GPtrArray *gf_entries_retired_since(gint64 moment);
