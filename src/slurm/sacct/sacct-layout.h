/* How the lines of one sacct table are cut into fields. */
#pragma once

#include "slurm/sacct/sacct-record.h"

typedef struct {
    char *delimiter;   /* NULL if the columns have fixed widths */
    GArray *widths;    /* then, of each, as guint */
    GArray *free_text; /* the columns that users write, as guint */
    guint count;
    gint columns[GF_SACCT_FIELD_COUNT]; /* of each field, or GF_UNKNOWN */
} GfSacctLayout;

void gf_sacct_layout_clear(GfSacctLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfSacctLayout, gf_sacct_layout_clear)

/* Whether a line is made of sacct's column names. */
gboolean gf_sacct_is_header(const char *line);
/* The delimiter of a line that looks like a record, or NULL. */
char *gf_sacct_guess_delimiter(const char *line);

/* Both fail if a column that is needed is not there. */
gboolean gf_sacct_layout_from_header(GfSacctLayout *layout, const char *header, GError **error);
gboolean gf_sacct_layout_from_names(GfSacctLayout *layout, const char *names, const char *delimiter,
                                    GError **error);
/* Takes the widths from a line of dashes, if it is one and they are wanted. */
gboolean gf_sacct_layout_take_rule(GfSacctLayout *layout, const char *line);

/* Cuts `line` in place, and fills `cells` with its fields. */
void gf_sacct_split(const GfSacctLayout *layout, char *line, GPtrArray *cells);
/* The record in `cells`, where the column `wide` holds all that there are too many of. */
GfSacctRecord gf_sacct_pick(const GfSacctLayout *layout, const GPtrArray *cells, guint wide);
