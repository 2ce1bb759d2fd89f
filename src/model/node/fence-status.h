/* What the fence covers on a machine. */
#pragma once

#include "base/record.h"

typedef enum {
    GF_MODE_OFF,
    GF_MODE_AUDIT,
    GF_MODE_ENFORCE,
} GfMode;
extern const char *const gf_mode_names[];

/* In any letter case. FALSE for NULL or any other word. */
gboolean gf_mode_parse(const char *name, GfMode *mode);

/* What comes of a plugin that Slurm cannot load. */
typedef enum {
    GF_HARM_UNFENCES,         /* an optional SPANK plugin */
    GF_HARM_STOPS_JOBS,       /* a required one */
    GF_HARM_STOPS_CONTROLLER, /* the submit plugin */
    GF_HARM_STOPS_ALL,        /* a folder of PluginDir */
    GF_HARM_LIFTS_POLICY,     /* a submit plugin that loads, and is idle */
} GfPluginHarm;

typedef struct {
    GfPluginHarm harm;
    char *place; /* of the line that names it */
    char *cause;
} GfPluginFault;
GF_DECLARE_RECORD(GfPluginFault, gf_plugin_fault);

typedef struct {
    GfMode mode;
    GfMode wanted;     /* higher than `mode` while something keeps the fence from it */
    gboolean wired;    /* the plugin gives each new job a grant */
    gboolean own_gpus; /* users' processes outside their jobs may open those jobs' GPUs */
    GPtrArray *gaps;   /* where it does less than its mode says, a sentence each */
    /* The numbers of the jobs that a filter round their own GPUs would not disturb. Root's only. */
    GPtrArray *fitting_jobs;
    /* Under enforce, the numbers of the jobs that the fence does not hold to their GPUs. */
    GPtrArray *unfenced_jobs;
    GPtrArray *plugin_faults;
} GfFenceStatus;
GF_DECLARE_RECORD(GfFenceStatus, gf_fence_status);

/* Whether a job that starts now can open only its own GPUs. `status` may be NULL. */
gboolean gf_fence_covers_jobs(const GfFenceStatus *status);
