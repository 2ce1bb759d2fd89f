/* The cgroups that hold jobs' containers: JOB/gpufence-ID, with the runtime's own below it. */
#pragma once

#include "ledger/types/lease.h"

#define GF_CONTAINER_LEAF "container"

/* Makes it in every hierarchy. Fails if Slurm has removed the job's, and with it the limits. */
gboolean gf_container_make_cgroup(const GfLease *lease, GError **error);
/* Removes it if it is empty, and then the job's, if that was all that had kept Slurm from it. */
void gf_container_remove_cgroup(const GfLease *lease);

/*
 * A descriptor of /proc/PID, if that process is in the container; else -1. It stays that process's.
 */
int gf_container_open_process(const GfLease *lease, gint64 pid);

/*
 * Kills these leases' containers without the engine, and waits a few seconds to remove their
 * cgroups.
 */
void gf_containers_end(const GPtrArray *leases);
