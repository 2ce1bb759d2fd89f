/* Files as they are, and as setup would leave them. Nothing here writes. */
#pragma once

#include "model/finding.h"

typedef struct {
    char *path;       /* absolute, and free of links */
    char *original;   /* NULL if there is no such file */
    GfSource *source; /* the text so far; NULL there for no file */
} GfDraft;

GPtrArray *gf_drafts_new(void);
/* The draft of a file, which is read if it has none yet. */
GfDraft *gf_drafts_open(GPtrArray *drafts, const char *path, GError **error);

gboolean gf_draft_is_changed(const GfDraft *draft);
/* Takes `text`. Spans in the former text are void. */
void gf_draft_set(GfDraft *draft, char *text);
/* The same, for part of the text. An empty span with a whole line inserts that line. */
void gf_draft_replace(GfDraft *draft, GfSpan span, const char *text);
/* The text of a line, with its line end. */
char *gf_draft_line(const GfDraft *draft, guint number);
void gf_draft_drop_line(GfDraft *draft, guint number);

/* A source that holds a copy of `text`, which may be NULL. */
GfSource *gf_source_of_text(const char *text);
/* Takes `text`. */
void gf_source_set_text(GfSource *source, char *text);

GPtrArray *gf_edits_new(void);
void gf_edits_add(GPtrArray *edits, GfSpan span, const char *text);
/* Removes a span, with its line unless that holds anything else. */
void gf_edits_drop(GPtrArray *edits, GfSpan span);
/* The edits, each of whole lines, that turn one text into the other. */
GPtrArray *gf_edits_between(const GfSource *from, const GfSource *to);
