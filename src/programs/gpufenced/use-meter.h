/*
 * Measures the use of the watched jobs' GPUs. A rare scan finds who has each open, and with a
 * context. Between scans, the fence shows each open(), and NVML's samples show any work.
 */
#pragma once

#include "fence/kernel.h"
#include "programs/gpufenced/watched-jobs.h"

/* NVIDIA's driver keeps its samples for ten seconds or a little more. */
#define GF_POLL_SECONDS 7

typedef struct GfUseMeter GfUseMeter;

GfUseMeter *gf_use_meter_new(void);
void gf_use_meter_free(GfUseMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfUseMeter, gf_use_meter_free)

/* Sets the state and memory of each GPU of the GfWatchedJob. A poll must follow. */
void gf_use_meter_scan(GfUseMeter *meter, const GPtrArray *jobs, const GfLedger *ledger);
/* Notes each GPU that was opened or has worked since the last poll. */
void gf_use_meter_poll(GfUseMeter *meter, const GPtrArray *jobs, const GfKernel *kernel);
