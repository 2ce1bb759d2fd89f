/* Finds what there is to fence: the machine's GPUs, their device files, and slurmd's numbers. */
#pragma once

#include "ledger/ledger.h"

/* Lists the machine's GPUs in `state`, if the drivers have changed since it was last done. */
void gf_survey_machine(GfState *state);

/*
 * Reads Slurm's files as a slurmd that starts now would. Any argument may be NULL. `gres` is what a
 * dynamic node declares on slurmd's command line.
 */
GfRoster *gf_survey_roster(const char *conf, const char *node, const char *gres);
/* Whether gres.conf has been changed since. */
gboolean gf_roster_is_outdated(const GfRoster *roster);

/* The number that a device file has now, else the one that it last had, else 0. */
guint32 gf_gate_number(const GfGate *gate);
