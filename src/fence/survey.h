/* Finds what there is to fence: the machine's GPUs, their device files, and slurmd's numbers. */
#pragma once

#include "ledger/ledger.h"

/* Lists the machine's GPUs in `state`, if the drivers have changed since it was last done. */
void gf_survey_machine(GfState *state);

/*
 * Reads Slurm's files as a slurmd that starts now would. Any argument may be NULL. `gres` is what a
 * dynamic node declares on slurmd's command line.
 */
GfGpuList *gf_survey_gpu_list(const char *conf, const char *node, const char *gres);
/* Whether gres.conf has been changed since. */
gboolean gf_gpu_list_is_outdated(const GfGpuList *gpu_list);

/* The number that a device file has now, else the one that it last had, else 0. */
guint32 gf_card_file_number(const GfCardFile *card_file);
