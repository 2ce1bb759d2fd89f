/* What gpufenced has measured of each running job's use of its GPUs. */
#pragma once

#include "base/record.h"

/* How a job has a GPU. Of its processes' ways, the last in this list counts. */
typedef enum {
    GF_USE_CLOSED,
    GF_USE_OPEN,    /* with no context on it */
    GF_USE_NO_WORK, /* with a context, and the driver's samples show no work */
    GF_USE_WORKING,
    GF_USE_UNKNOWN,
} GfUseState;

/* One GPU of one job. */
typedef struct {
    char *node;
    gint64 job, started; /* the second tells a requeued job's runs apart */
    char *user;
    char *device;
    GfUseState state;
    gint64 unused;     /* seconds since it may last have been used */
    gboolean idle;     /* that is at least [idle] after */
    gint64 idle_total; /* seconds, of all the times that it was idle */

    gboolean is_part;           /* the controller says that the job has shards or MPS of it */
    gint64 shards, card_shards; /* unknown unless the job has shards of it */
    gint64 memory, card_memory; /* MiB */
} GfJobGpu;
GF_DECLARE_RECORD(GfJobGpu, gf_job_gpu);

typedef struct {
    gint64 time;   /* of the scan */
    gint64 period; /* seconds until the next */
    GPtrArray *gpus;
} GfUseReport;
GF_DECLARE_RECORD(GfUseReport, gf_use_report);

/* The job's part of the card's memory in MiB, or GF_UNKNOWN. */
gint64 gf_job_gpu_memory_limit(const GfJobGpu *use);
gboolean gf_job_gpu_is_over_memory(const GfJobGpu *use);
/* "1536 MiB of /dev/nvidia0, where its part is 1024 MiB (1 of 4 shards)" */
char *gf_job_gpu_describe_memory(const GfJobGpu *use);
/* "/dev/nvidia0 for 1h 5m (not open)" */
char *gf_job_gpu_describe_idle(const GfJobGpu *use);
