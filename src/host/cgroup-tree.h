/* This machine's cgroup file systems, and the jobs in them. */
#pragma once

#include <glib.h>

/* Whether the controllers are those of cgroup v1. */
gboolean gf_cgroups_are_legacy(void);
/* Where cgroup2 is mounted, if it is. */
const char *gf_cgroups_unified_mount(void);
/* The hierarchy in which each job has a cgroup: that one, or v1's freezer. */
const char *gf_cgroups_job_mount(void);
/* Where one of v1's controllers is mounted. */
char *gf_cgroups_legacy_mount(const char *controller);
/* Where each hierarchy is. */
GPtrArray *gf_cgroups_list_mounts(void);

/* The path of each job's cgroup in that hierarchy. */
GPtrArray *gf_cgroups_list_jobs(void);
/*
 * Under cgroup v2, makes a job's cpu.weight the number of CPUs that it is confined to, if it is.
 * With Slurm's equal weights, a job of 20 CPUs gets 1/21 of a core that it shares with a job of
 * one.
 */
void gf_cgroups_weigh_by_cpus(const char *path);
/* The set of the pids in a cgroup of that hierarchy, and below it. */
GArray *gf_cgroups_list_pids(const char *path);
