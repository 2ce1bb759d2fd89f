/* Aligned columns of text. Every cell is made printable. */
#pragma once

#include <glib.h>
#include <libsmartcols.h>

typedef struct libscols_table GfTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfTable, scols_unref_table)

/* `headings` end with NULL. One that starts with a blank is that of a column of numbers. */
GfTable *gf_table_new(const char *const *headings, gboolean colour);
/* A cell may be NULL. */
void gf_table_add(GfTable *table, const char *const *cells, gboolean alarming);
/* After an empty line, if `out` has text already. A table with no rows adds nothing. */
void gf_table_append(GString *out, GfTable *table);

/* A cell for a number, or NULL for GF_UNKNOWN. */
char *gf_table_number(gint64 number);
