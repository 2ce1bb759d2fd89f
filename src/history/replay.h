/* Plays a history back, to count stranded GPU time and to try the submit policy on it. */
#pragma once

#include "model/losses.h"
#include "model/snapshot.h"

/* A history with no jobs yet, and the nodes that the snapshots' controllers or slurm.conf have. */
GfHistory *gf_history_of_nodes(const GPtrArray *snapshots);

/* Sets the jobs' `may_have_parts`, and adds a caveat if any has it. */
void gf_history_mark_hidden_parts(GfHistory *history);

/* From `since` up to `until`. It takes the history. */
GfLosses *gf_replay(GfHistory *history, const GfSettings *settings, gint64 since, gint64 until);

/*
 * The positions of the history's jobs, by id, task and start. Outputs that overlap have a run
 * twice, and the one that saw more of it stays.
 */
GArray *gf_replay_list_runs(const GfLosses *losses);

/* The part of gf_replay() which adds up jobs' outcomes. `blameless` is what no job stranded. */
void gf_replay_tally(GfLosses *losses, GfLoss blameless);
/* The part that sets the outcomes' use. `runs` is from gf_replay_list_runs(). */
void gf_replay_measure_use(GfLosses *losses, const GArray *runs);
/* The part that sets the losses' `figures` and `sharing`, from the replay's GfPool. */
void gf_replay_sum_partitions(GfLosses *losses, const GPtrArray *pools);
