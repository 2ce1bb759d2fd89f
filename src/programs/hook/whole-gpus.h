/*
 * Which of a node's GPUs Slurm has given out whole. slurmd does not say whether a job has a GPU or
 * shards of it, and a step's variables are the user's to forge, so only the controller knows. One
 * answer serves every job that had begun when it was asked for.
 */
#pragma once

#include "ledger/types/entry.h"

/* Below the ledger's folder. Only root can read it. */
#define GF_BOOKING_FOLDER "booking"

/* Whether a stored answer shows that no GPU of the job is given out whole. It asks nothing. */
gboolean gf_whole_gpus_exclude(const GfEntry *entry);

/*
 * Makes sure of an answer that is new enough for the job, and sets `excludes` from it. It shares a
 * question that is under way, but waits for other jobs' questions for two seconds at most.
 */
gboolean gf_whole_gpus_ask(const GfEntry *entry, gboolean *excludes, GError **error);
