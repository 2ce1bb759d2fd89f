/* What `setup --apply` has changed, kept so that --remove can undo it. */
#pragma once

#include "setup/plan.h"

#define GF_HISTORY_PATH "/etc/gpufence/setup.json"

typedef struct {
    GfPart part;
    char *path;
    char *before, *after; /* the whole text, or NULL for no file */
} GfChange;
GF_DECLARE_RECORD(GfChange, gf_change);

typedef struct {
    GPtrArray *changes; /* oldest first */
} GfHistory;
GF_DECLARE_RECORD(GfHistory, gf_history);

/* NULL, for no file, is the empty history; and the reverse. */
GfHistory *gf_history_parse(const char *text, GError **error);
char *gf_history_print(const GfHistory *history);

/* Exactly, if the file is as the change left it. Else for each line that still is. */
void gf_change_undo(const GfChange *change, GfDraft *draft);
