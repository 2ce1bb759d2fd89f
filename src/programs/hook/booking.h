/*
 * A job to which Slurm gave a GPU whole while it has shards in use, or the reverse. The job keeps
 * its allocation, so that Slurm puts nothing more on that GPU, and its steps wait until the earlier
 * jobs have gone. If nothing of it has run and other nodes can take it, it moves there.
 */
#pragma once

#include "fence/jobs.h"

/*
 * `kind` is one of the GF_BOOK words of abi/hook.h. It may ask the controller, so no lock
 * may be held. If the step must wait, this starts the watcher, a process that lives until the step
 * may run, and answers with GF_SAY_WAIT.
 */
void gf_booking_check(GfLocalJob *job, const char *kind);

/* In the epilog. If the job was requeued to move, this starts the process that steers it. */
void gf_booking_end(const GfLocalJob *job);
