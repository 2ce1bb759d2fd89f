/*
 * Aligned columns that a caller places itself, several sets on a line if it likes. A table cannot
 * do that, nor colour part of a cell.
 */
#pragma once

#include "base/base.h"

#define GF_COLUMNS_MAX 12
#define GF_COLUMNS_GAP 2

typedef struct {
    guint count;
    const char *const *headings;  /* one that starts with a blank is that of a column of numbers */
    guint widths[GF_COLUMNS_MAX]; /* 0 for a column that no row has, which is left out */
} GfColumns;

/* `headings` end with NULL. */
GfColumns gf_columns_new(const char *const *headings);

/* Makes room for a row. Its cells are printable, but for colour codes; any may be NULL. */
void gf_columns_fit(GfColumns *columns, char *const *cells);

/* Of a row, without a gap at its end. */
guint gf_columns_width(const GfColumns *columns);

/* Append a row, padded to the full width; and the headings likewise. */
void gf_columns_append(GString *out, const GfColumns *columns, char *const *cells);
void gf_columns_append_headings(GString *out, const GfColumns *columns);

/* Drops the blanks at the end of `out`, and ends the line. */
void gf_columns_end_line(GString *out);

/* How many places of a terminal a text takes. Colour codes take none. */
guint gf_columns_measure(const char *text);

/* Cuts a printable text without colour codes to `width` places, with a + at the end if it was cut.
 */
char *gf_columns_shorten(const char *text, guint width);
