/*
 * The containers that jobs have made. A lease is revoked when its job ends, and dropped with them.
 */
#pragma once

#include "ledger/types/entry.h"
#include "ledger/types/lease.h"

/* Fails if the job is not running, or the container has a lease already. Takes the job's lock. */
gboolean gf_leases_add(const GfLease *lease, GError **error);
/* NULL if there is none, or it has been revoked. */
GfLease *gf_leases_find(const char *container);
/* The same for one that has been revoked. */
GfLease *gf_leases_find_revoked(const char *container);
/*
 * A descriptor to flock(): shared to start the container, exclusive for the engine to copy its
 * files.
 */
int gf_leases_open_lock(const char *container, GError **error);

GPtrArray *gf_leases_list(gboolean revoked);
gboolean gf_leases_any_revoked(void);
void gf_leases_drop(const GfLease *lease);
/* Returns those that it revoked. */
GPtrArray *gf_leases_revoke(const char *node, gint64 job);

/* The entry of a caller's job, if that is still running. */
GfEntry *gf_leases_read_job(const GfCaller *caller, GError **error);
