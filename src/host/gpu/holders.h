/* Finds the processes that have a GPU open. */
#pragma once

#include "host/process.h"

/* One open descriptor. */
typedef struct {
    gint64 pid;
    const GfGpu *gpu;
} GfOpening;

/* Fills in the machine's `holders`, `scan` and `sees_all`. Its GPUs must be known. */
void gf_holders_scan(GfMachine *machine, const GfProcessReader *reader, gboolean allow_bpf);

/*
 * The two scans, which append GfOpening to `openings`. `gpus` maps a device number (guint64) to its
 * GfGpu. The first fails where the kernel or the caller's rights do not allow it. The second
 * returns whether it could see into every process.
 */
gboolean gf_holders_scan_bpf(GHashTable *gpus, GArray *openings);
gboolean gf_holders_scan_proc(const GfMachine *machine, const char *root, GHashTable *gpus,
                              GArray *openings);

/* The names in /proc/PID/fd under which a process has a GPU open. */
GPtrArray *gf_holders_list_descriptors(const char *root, gint64 pid, const GfGpu *gpu);
