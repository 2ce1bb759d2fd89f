/* What `stranded` and `report` share: their options, and the snapshots and history behind both. */
#pragma once

#include "model/losses.h"
#include "programs/gpufence/verdict.h"

typedef struct {
    GfOptions options;
    char *since, *until, *columns, *cpus, *memory, *fail_on;
    gboolean anonymize;
    GfSeverity level; /* from `fail_on` */
    /* The command's own choice: it takes a history unasked, where one is at hand. */
    gboolean wants_history;

    GPtrArray *snapshots;
    GfLosses *losses;      /* NULL without history */
    char *history_failure; /* why `wants_history` gave none */
} GfInquiry;

void gf_inquiry_clear(GfInquiry *inquiry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfInquiry, gf_inquiry_clear)

/* As gf_options_parse(). */
gboolean gf_inquiry_parse(GfInquiry *inquiry, char **arguments, const char *summary,
                          const GOptionEntry *own, GError **error);
gboolean gf_inquiry_collect(GfInquiry *inquiry, GError **error);
