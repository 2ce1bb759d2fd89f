/* A table of texts that is not yet written, so that a terminal and the page show the same one. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *title;
    GPtrArray *headings; /* one that starts with a blank is that of a column of numbers */
    GPtrArray *cells;    /* row after row */
    gint64 omitted;      /* further rows */
} GfGrid;

/* An array that owns its grids. */
GPtrArray *gf_grids_new(void);
/* Appends one. `headings` are separated by |. */
GfGrid *gf_grids_add(GPtrArray *grids, const char *title, const char *headings);

/* Appends the next cell. */
void gf_grid_put(GfGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same for a number, or - for GF_UNKNOWN; and for a size in MiB. */
void gf_grid_put_number(GfGrid *grid, gint64 number);
void gf_grid_put_memory(GfGrid *grid, gint64 memory);

/* Those that have rows, as aligned text. */
void gf_grids_text(GString *out, const GPtrArray *grids, gboolean colour);
/* A line for each of them, after an empty one. */
void gf_caveats_text(GString *out, const GPtrArray *caveats);
