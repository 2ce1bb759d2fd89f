/* The processes that have a GPU open without a grant for it, and whether they use it. */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"
#include "model/cluster.h"

/* How many seconds a driver has to say who uses its GPUs. */
#define GF_DRIVER_PATIENCE 3

typedef struct {
    GfEvent *event; /* GF_OUTCOME_HELD */
    GfProcess *process;
    guint why;       /* GF_WHY_... */
    gboolean denied; /* if it opened the GPU now */
    /* Its job has other GPUs. CUDA and NVML hold every GPU that they can open, so only use counts.
     */
    gboolean has_own_gpus;
    GfActivity activity;
} GfTrespasser;

/*
 * Scans every open file of the node, and may ask the drivers and the controller, so no lock may be
 * held. `*jobs` keeps the controller's last answer. NULL if the kernel refuses.
 */
GPtrArray *gf_trespassers_find(const GfKernel *kernel, GfCluster **jobs);

/* "it is in no job; it computes there" */
char *gf_trespass_describe(guint why, GfActivity activity);
