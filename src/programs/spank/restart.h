/*
 * Starts srun again, with other nodes, if its job was cancelled for a double-booked GPU before any
 * task ran. Slurm requeues only batch jobs.
 */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

/*
 * In srun, before it has read its options. If it will make its own allocation, and loses no input
 * by starting again, this tells the step so, and sets up the restart.
 */
void gf_restart_offer(void);

/* In slurmstepd: notes the offer, and takes it out of the tasks' environment. */
void gf_restart_take_offer(spank_t spank);
/* This is the user's word, so it may decide nothing but the fate of that user's own job. */
bool gf_restart_is_offered(void);
