/* Matches a driver's list of the processes that use a GPU with that GPU's holders. */
#pragma once

#include "model/node/machine.h"

typedef struct {
    gint64 pid;                            /* as the driver gives it */
    gint64 memory;                         /* MiB, or GF_UNKNOWN */
    gint64 gpu_instance, compute_instance; /* under MIG */
} GfContext;

/*
 * Marks each hold on `gpu` as computing or only holding, by an array of GfContext. If the array may
 * lack some (`is_whole` is FALSE), the others stay unknown. So do all, if the driver's pids are
 * those of another PID namespace.
 */
void gf_contexts_match(GfMachine *machine, const char *root, const GfGpu *gpu,
                       const GArray *contexts, gboolean is_whole);

/* Whether the kernel has powered a GPU down. Nobody computes on it, and to ask would wake it. */
gboolean gf_gpu_is_asleep(const char *root, const GfGpu *gpu);
