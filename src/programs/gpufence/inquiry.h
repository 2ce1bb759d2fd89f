/* What `stranded`, `usage` and `report` share: their options, snapshots and history. */
#pragma once

#include "model/gpu-hours.h"
#include "programs/gpufence/verdict.h"

typedef struct {
    GfOptions options;
    char *since, *until, *columns, *cpus, *memory, *fail_on;
    gboolean anonymize;
    GfSeverity level; /* from `fail_on` */
    /* The command's own choices. */
    gboolean wants_history; /* unasked, where one is at hand */
    gboolean needs_history; /* it has nothing else to show, and no findings */
    gboolean wants_hours;

    GPtrArray *snapshots;
    GfLosses *losses;      /* NULL without history */
    GfGpuHours *hours;     /* with `losses`, for `wants_hours` */
    char *history_failure; /* why `wants_history` gave none */
} GfInquiry;

void gf_inquiry_clear(GfInquiry *inquiry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfInquiry, gf_inquiry_clear)

/* As gf_options_parse(). */
gboolean gf_inquiry_parse(GfInquiry *inquiry, char **arguments, const char *summary,
                          const GOptionEntry *own, GError **error);
gboolean gf_inquiry_collect(GfInquiry *inquiry, GError **error);

/* Whether Slurm is asked, and its accounting gathers the CPUs and memory that steps use. */
gboolean gf_inquiry_gathers_use(const GfInquiry *inquiry);
