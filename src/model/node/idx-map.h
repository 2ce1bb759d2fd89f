/*
 * Slurm's IDX numbers, rebuilt. An IDX is a position in the list that slurmd makes from slurm.conf,
 * gres.conf and, under AutoDetect, the hardware. It is neither a device minor nor NVML's index.
 */
#pragma once

#include "model/config.h"
#include "model/node/machine.h"

/* One GPU as slurmd lists it. */
typedef struct {
    const GfGresRecord *record; /* NULL if it was detected */
    const char *file;           /* of a MultipleFiles record, the first */
    const GfGpu *gpu;           /* NULL without the machine, or if the file opens no GPU */
} GfSlot;

typedef struct {
    GPtrArray *slots;       /* GfSlot, by IDX */
    GPtrArray *dropped;     /* GfSlot: in gres.conf, but past slurm.conf's count for their type */
    gint64 declared;        /* GPUs in slurm.conf */
    gint64 listed;          /* GPUs in gres.conf, with or without a file */
    gint64 unfilled;        /* declared GPUs for which neither gres.conf nor detection has a file */
    const char *autodetect; /* NULL if it is off, or slurmd lacks what it needs for it */
    const char *guess;      /* why slurmd may number the GPUs otherwise, or NULL */
} GfIdxMap;

/*
 * `declared` holds the node's GfGres, and `records` its GfGresRecord. Without `machine`, the order
 * of the slots is final only if AutoDetect is off.
 */
GfIdxMap *gf_idx_map_new(const GfConfig *config, const GPtrArray *declared,
                         const GPtrArray *records, const GfMachine *machine);
void gf_idx_map_free(GfIdxMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfIdxMap, gf_idx_map_free)

/* The IDX of a GPU, or GF_UNKNOWN. */
gint64 gf_idx_map_find(const GfIdxMap *map, const GfGpu *gpu);

/* Whether Slurm on this machine is known to lack the plugin for an AutoDetect value. */
gboolean gf_autodetect_is_missing(const GfMachine *machine, const char *method);

/* Whether AutoDetect would take a GPU for a type: the type must be part of its name, if known. */
gboolean gf_autodetect_matches(const GfMachine *machine, const char *type, const GfGpu *gpu);

/* Whether this is the graphics unit of an Intel processor. */
gboolean gf_gpu_is_built_in(const GfGpu *gpu);

/* Whether a slot names a MIG capability file. */
gboolean gf_slot_is_mig(const GfSlot *slot);
