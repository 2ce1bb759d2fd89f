/* Changes to a file that have not been made yet. */
#pragma once

#include "model/source.h"

/* Replaces a span of a file. An empty span inserts. */
typedef struct {
    GfSpan span;
    char *text;
} GfEdit;

GPtrArray *gf_edits_new(void);
void gf_edits_add(GPtrArray *edits, GfSpan span, const char *text);
/* Removes a span, with its line unless that holds anything else. */
void gf_edits_drop(GPtrArray *edits, GfSpan span);
/* The edits, each of whole lines, that turn one text into the other. */
GPtrArray *gf_edits_between(const GfSource *from, const GfSource *to);
