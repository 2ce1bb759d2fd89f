/* What slurmd's AutoDetect makes of the GPUs that the two files declare. */
#pragma once

#include "model/node/idx-map.h"

/* GPUs of one type in slurm.conf that have no file yet. */
typedef struct {
    const char *type;
    gint64 count;
} GfWant;

/*
 * Completes `map`, whose slots are those of gres.conf, with detected GPUs for `wants`, and puts the
 * slots in slurmd's order. `method` names one GPU plugin. With GF_RELEASE_UNKNOWN the result is
 * that of the newest release. Sets `guess` where what is not known would change the result.
 */
void gf_idx_detect(GfIdxMap *map, const GArray *wants, const GfMachine *machine, const char *method,
                   GfRelease release);

/* Whether the GPU plugin called `method` would find anything. */
gboolean gf_idx_detects_any(const GfMachine *machine, const char *method);

/* Whether two lists of GfSlot give each GPU the same IDX. */
gboolean gf_slots_agree(const GPtrArray *a, const GPtrArray *b);

GfSlot *gf_slots_add(GPtrArray *slots, const GfGresRecord *record, const char *file,
                     const GfGpu *gpu);
