/* Slurm's host lists, such as gpu[01-04,07],viz1. gres.conf's File= uses the same syntax. */
#pragma once

#include "base/base.h"

#ifndef GF_HOSTLIST_MAX_NAMES
#define GF_HOSTLIST_MAX_NAMES 1048576
#endif
#define GF_HOSTLIST_MAX_NAME_LENGTH 255

/* What a list would expand to. */
typedef struct {
    guint64 names;
    guint64 longest_range;
    gboolean has_suffix; /* text after a last bracket, as in n[1-4]-ib */
} GfHostlistSize;

/* Checks syntax and limits, in time that depends on the text alone. */
gboolean gf_hostlist_measure(const char *list, GfHostlistSize *size, GError **error);

/* The names in order, repeats included. NULL if gf_hostlist_measure() refuses the list. */
GPtrArray *gf_hostlist_expand(const char *list, GError **error);

/* Like gf_hostlist_expand(), but NULL and a list that is refused have no names. */
GPtrArray *gf_hostlist_names(const char *list);

/* A list that expands to exactly `names`, in their order. */
char *gf_hostlist_fold(const GPtrArray *names);

/* A list of `names` in natural order, each once. */
char *gf_hostlist_fold_sorted(const GPtrArray *names);
