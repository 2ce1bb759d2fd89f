/* GPU time that jobs were given, and how much of it they used. history/gpu-hours.h works it out. */
#pragma once

#include "model/losses.h"
#include "model/release.h"

/* Before this, Slurm records no GPU's load, or a wrong one. */
#define GF_RELEASE_LOAD_RECORDED GF_RELEASE(23, 2, 6)

/* In GPU-seconds. Together they are what was given. */
typedef struct {
    double used, idle, unrecorded;
} GfGpuTime;

/* The whole cluster, a day, a week, or the jobs of one user, account, partition or model. */
typedef struct {
    char *name; /* "" if accounting has none; NULL for all, and for GPUs that no job stranded */
    GfGpuTime time;
    double stranded;
    double capacity; /* of the whole cluster, a day or a week */
    gint64 jobs;     /* that had GPUs */
    GArray *waits;   /* guint32: the seconds that each waited, if it started then; in order */
} GfHoursRow;

typedef enum {
    GF_HOURS_BY_ACCOUNT,
    GF_HOURS_BY_USER,
    GF_HOURS_BY_PARTITION,
    GF_HOURS_BY_MODEL,
    GF_HOURS_BY_WEEK,
    GF_HOURS_BY_DAY,
    GF_HOURS_GROUP_COUNT,
} GfHoursGroup;

typedef struct {
    const GfLosses *losses;
    GfHoursRow *total;
    GPtrArray *rows[GF_HOURS_GROUP_COUNT]; /* times in their order, the rest by what was given */
    GPtrArray *caveats;                    /* sentences, which name nobody */
} GfGpuHours;

/* `losses` must outlive it. */
GfGpuHours *gf_gpu_hours_new(const GfLosses *losses);
void gf_gpu_hours_free(GfGpuHours *hours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfGpuHours, gf_gpu_hours_free)

GfHoursRow *gf_gpu_hours_add_row(GfGpuHours *hours, GfHoursGroup group, const char *name);

void gf_gpu_time_add(GfGpuTime *sum, GfGpuTime more, double times);
double gf_gpu_time_given(GfGpuTime time);
/* Whether time was given, and the use of none of it is recorded. */
gboolean gf_gpu_time_is_unknown(GfGpuTime time);
/* The seconds within which that percentage of the row's jobs started, or GF_UNKNOWN. */
gint64 gf_hours_row_wait(const GfHoursRow *row, guint percent);
