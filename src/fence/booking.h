/* Turns away a job to which Slurm gave a GPU whole while it has shards in use, or the reverse. */
#pragma once

#include "fence/keeper.h"
#include "model/release.h"

/* A job that is about to start, and the running ones that have a GPU of its. */
typedef struct GfBooking GfBooking;

/* NULL where there can be no conflict. `release` is Slurm's. */
GfBooking *gf_booking_new(const GfKeeper *keeper, const GfEntry *entry, GfRelease release);
void gf_booking_free(GfBooking *booking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfBooking, gf_booking_free)

/*
 * Asks the controller, and requeues a batch job. As that may take seconds, no keeper may be open.
 */
void gf_booking_resolve(GfBooking *booking);
/* Writes the result into the ledger. */
void gf_booking_record(const GfBooking *booking, GfKeeper *keeper);

/*
 * Frees the jobs that wait for `first` to end, if it was requeued instead. No keeper may be open.
 */
void gf_booking_release(gint64 first, const GPtrArray *waiters);
