/*
 * The plugin's part in keeping a step off a double-booked GPU. The step's tasks sleep for as long
 * as one process of gpufence-hook's lives, so whatever ends that process lets them run.
 */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether the Slurm that runs has the defect. */
bool gf_waiting_is_needed(spank_t spank);

/* The hook's BOOKING for this step, or NULL if it needs no check. */
const char *gf_waiting_booking(spank_t spank);

/* In slurmstepd: takes charge of the process that the tasks will wait for. */
void gf_waiting_begin(pid_t watcher);
/* In a task: `line` is "PID REASON". Says the reason, and returns when that process has ended. */
void gf_waiting_wait(spank_t spank, const char *line, int length);
/*
 * In slurmstepd, as the last task ends: ends that process. Slurm could not remove the step's
 * cgroups round it, and would drain the node if the job came back with other cores.
 */
void gf_waiting_end(void);
