/* The grammar that Slurm's files share: comments, continuations, escapes, quotes and pairs. */
#pragma once

#include "model/source.h"

/* A logical line, and a position in it. */
typedef struct {
    const GfSource *source;
    guint next;      /* the offset in the file of the next physical line */
    GString *line;   /* comments and escapes removed, continuations joined */
    GArray *offsets; /* where in the file each byte of `line` is */
    gsize at;
} GfLexer;

/* Positions in the logical line. */
typedef struct {
    gsize start, key_end, value_start, end;
    gboolean quoted;
} GfToken;

/* Starts before the first line, which is at `offset`. */
void gf_lexer_init(GfLexer *lexer, const GfSource *source, guint offset);
void gf_lexer_clear(GfLexer *lexer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfLexer, gf_lexer_clear)

/* Moves to the start of the next line that is not blank. FALSE at the end of the file. */
gboolean gf_lexer_next_line(GfLexer *lexer);

/* Reads the next Key=Value. FALSE, and no move, if what follows is not one. */
gboolean gf_lexer_next_pair(GfLexer *lexer, GfToken *token);

/* If the line is an Include, reads it and returns the file's name. */
char *gf_lexer_include(GfLexer *lexer);

/* Skips blanks, and returns what is left of the line. */
const char *gf_lexer_rest(GfLexer *lexer);

char *gf_lexer_key(const GfLexer *lexer, const GfToken *token);
char *gf_lexer_value(const GfLexer *lexer, const GfToken *token);

/* Where a part of the logical line, which must not be empty, is in the file. */
GfSpan gf_lexer_span(const GfLexer *lexer, gsize start, gsize end);
