/* This machine's cgroup file systems, and the jobs in them. */
#pragma once

#include <glib.h>

/* Whether the controllers are those of cgroup v1. */
gboolean gf_cgroups_are_legacy(void);
/* Where cgroup2 is mounted, if it is. */
const char *gf_cgroups_unified_mount(void);
/* The hierarchy in which each job has a cgroup: that one, or v1's freezer. */
const char *gf_cgroups_job_mount(void);
/* The hierarchy that has this controller. */
char *gf_cgroups_mount_of(const char *controller);
/* Where each hierarchy is. */
GPtrArray *gf_cgroups_list_mounts(void);

/* The path of each job's cgroup in that hierarchy. */
GPtrArray *gf_cgroups_list_jobs(void);
/* The set of the pids in a cgroup of that hierarchy, and below it. */
GArray *gf_cgroups_list_pids(const char *path);
