/*
 * A job to which Slurm gave a GPU whole while it has shards in use, or the reverse. The job keeps
 * its allocation, so that Slurm puts nothing more on that GPU, and its steps wait until the earlier
 * jobs have gone. If nothing of it has run and other nodes can take it, it moves there.
 */
#pragma once

#include "fence/jobs.h"

/* Whether a step of the job may have to wait. It reads two small files at most, and asks nothing.
 */
gboolean gf_booking_is_in_doubt(const GfLocalJob *job);

/* What kind of step is about to run. */
typedef enum {
    GF_BOOKING_SCRIPT, /* the batch script, so that the job can be requeued */
    GF_BOOKING_SRUN,   /* the only step of an srun that can start again */
    GF_BOOKING_OTHER,
} GfBookingKind;

/*
 * Asks the controller, so no lock may be held. If the step must wait, this starts the watcher, a
 * process that lives until the step may run, and answers with GF_SAY_WAIT.
 */
void gf_booking_check(GfLocalJob *job, GfBookingKind kind);

/* In the epilog. If the job was requeued to move, this starts the process that steers it. */
void gf_booking_end(const GfLocalJob *job);
