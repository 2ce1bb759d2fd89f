/* What `setup --apply` has changed, kept so that --remove can undo it. */
#pragma once

#include "setup/plan.h"

#define GF_SETUP_RECORD_PATH "/etc/gpufence/setup.json"

typedef struct {
    GfPart part;
    char *path;
    char *before, *after; /* the whole text, or NULL for no file */
} GfChange;
GF_DECLARE_RECORD(GfChange, gf_change);

typedef struct {
    GPtrArray *changes; /* oldest first */
} GfSetupRecord;
GF_DECLARE_RECORD(GfSetupRecord, gf_setup_record);

/* NULL, for no file, is the empty record; and the reverse. */
GfSetupRecord *gf_setup_record_parse(const char *text, GError **error);
char *gf_setup_record_print(const GfSetupRecord *record);

/* Exactly, if the file is as the change left it. Else for each line that still is. */
void gf_change_undo(const GfChange *change, GfDraft *draft);
