/* One record of sacct's output, whatever its form, on its way into a history. */
#pragma once

#include "slurm/sacct/sacct.h"

typedef enum {
    GF_SACCT_ID,
    GF_SACCT_START,
    GF_SACCT_NODES,
    GF_SACCT_ALLOCATED,
    GF_SACCT_END,
    GF_SACCT_ELAPSED,
    GF_SACCT_ELIGIBLE,
    GF_SACCT_REQUESTED,
    GF_SACCT_USER,
    GF_SACCT_PARTITION,
    /* A record can do without the rest. */
    GF_SACCT_ACCOUNT,
    GF_SACCT_USAGE,
    GF_SACCT_TOTAL_CPU,
    GF_SACCT_LIMIT,
    GF_SACCT_STATE,
    GF_SACCT_FIELD_COUNT,
} GfSacctField;

/* A field that the output lacks is NULL. */
typedef struct {
    const char *fields[GF_SACCT_FIELD_COUNT];
} GfSacctRecord;

/* Reads one file, or one answer of sacct's. */
typedef struct GfSacctReader GfSacctReader;

/* Passes over jobs that were eligible, and steps that began, before `known_before`. */
GfSacctReader *gf_sacct_reader_new(GfHistory *history, gint64 known_before);
/* Ends the jobs that had not ended: at `now`, or if that is 0, at the latest moment it has seen. */
void gf_sacct_reader_finish(GfSacctReader *reader, gint64 now);
void gf_sacct_reader_free(GfSacctReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfSacctReader, gf_sacct_reader_free)

/* Whether the record could be added. It changes nothing. */
gboolean gf_sacct_is_sound(GfSacctReader *reader, const GfSacctRecord *record);
/* Adds the record, or counts its `lines` as left out. It fails only past a limit. */
gboolean gf_sacct_add(GfSacctReader *reader, const GfSacctRecord *record, gint64 line, gint64 lines,
                      GError **error);
/* Keeps a step of the job that was added last, if the history wants it. gf_sacct_add() calls it. */
void gf_sacct_keep_step(GfSacctReader *reader, const GfSacctRecord *record);
void gf_sacct_leave_out(GfSacctReader *reader, GfFlaw flaw, gint64 line, gint64 lines);
/* Notes what the totals lose for want of the fields that are NULL in `sample`. */
void gf_sacct_note_lacks(GfSacctReader *reader, const GfSacctRecord *sample);

/* sacct's table. `columns` stands in for a header line. `size` is the file's in bytes, or 0. */
gboolean gf_sacct_read_table(GfSacctReader *reader, FILE *file, const char *columns,
                             GfProgress *progress, gint64 size, GError **error);
/* `sacct --json`. */
gboolean gf_sacct_read_json(GfSacctReader *reader, FILE *file, GError **error);
