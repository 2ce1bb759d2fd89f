/* A job's life in the ledger: its prolog, its first step, and its end. */
#pragma once

#include "fence/keeper.h"

/*
 * Takes `cards`. NULL, and a notice, if the entry cannot be stored: the job is then left to Slurm.
 */
GfEntry *gf_job_begin(GfKeeper *keeper, const char *node, gint64 job, gint64 uid, GPtrArray *cards);

/*
 * Ties the entry to the job's cgroup, which gives it its grant. The caller must be in the job, and
 * under Slurm's filter for it. If that filter says otherwise, the job is left to Slurm.
 */
void gf_job_bind(GfKeeper *keeper, GfEntry *entry, const char *cgroup);

/* Revokes its leases; and its grant at the next commit, which may also free the entry. */
void gf_job_end(GfKeeper *keeper, GfEntry *entry);

/* Drops the job's entry if it has one, with a notice. */
void gf_job_leave_to_slurm(GfKeeper *keeper, const char *node, gint64 job, const char *cause);
