/* Files as they are, and as setup would leave them. Nothing here writes. */
#pragma once

#include "model/edits.h"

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
