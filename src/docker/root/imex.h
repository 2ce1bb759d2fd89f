/* The IMEX channel through which a job's GPUs share memory with other nodes'. */
#pragma once

#include "ledger/types/lease.h"

/*
 * Notes the lowest channel that the caller can open, which is the one that CUDA takes. Slurm gives
 * each job its own in a mount namespace, so it is looked for under `root`, the caller's /.
 */
void gf_imex_find_channel(GfCaller *caller, int root);
