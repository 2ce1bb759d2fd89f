/* Sets of numbers: GPU indexes, cores, job ids. A set is a GArray of gint64. */
#pragma once

#include "base/base.h"

/* Indexes and core numbers are below this, as they are in Slurm. */
#define GF_NUMBERS_LIMIT 65536

GArray *gf_numbers_new(void);

/* Reads "0-3,8" in time and space bounded by GF_NUMBERS_LIMIT. NULL for NULL or any other text. */
GArray *gf_numbers_parse(const char *text);

/* Appends. Call gf_numbers_sort() before the functions below. */
void gf_numbers_add(GArray *numbers, gint64 number);
/* Sorts, and drops repeats. */
void gf_numbers_sort(GArray *numbers);

gint64 gf_numbers_at(const GArray *numbers, guint position);
gboolean gf_numbers_contain(const GArray *numbers, gint64 number);
/* "4, 7, 9 and 2 more", with at most `limit` numbers. */
char *gf_numbers_summarize(const GArray *numbers, guint limit);
