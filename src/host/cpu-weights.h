/*
 * Divides a core that two jobs share evenly. The kernel spreads a cgroup's weight over the cores on
 * which it runs, and Slurm gives every job the same. So a job of 20 CPUs gets 1/21 of a core that
 * it shares with a job of one.
 */
#pragma once

/* Weighs a job by the number of CPUs that it is confined to, if it is, and has a weight at all. */
void gf_cpu_weights_set_job(const char *cgroup);

/* Under cgroup v1, gives each user's cgroup the sum of the weights of the jobs in it. */
void gf_cpu_weights_set_users(void);
