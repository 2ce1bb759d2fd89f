/* Small pieces of text handling that messages and parsers share. */
#pragma once

#include "base/base.h"

#define GF_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A copy that is safe on a terminal: valid UTF-8, with control and format characters escaped. */
char *gf_text_printable(const char *text);

/* The start of a text that may be long, for quoting in a message. */
char *gf_text_clip(const char *text);

/* "s", unless `count` is 1. */
const char *gf_plural(gint64 count);

/* The decimal number that is all of `text`, up to 2^32 - 1. Otherwise, or for NULL, GF_UNKNOWN. */
gint64 gf_text_number(const char *text);

/* The number N of a text that is exactly prefix, N, suffix. Otherwise GF_UNKNOWN. */
gint64 gf_text_number_between(const char *text, const char *prefix, const char *suffix);

/* Whether a comma list, which may be NULL, has `word` in any letter case. */
gboolean gf_text_list_has(const char *list, const char *word);

/* Of the strings in `known`, the one that `typed` is most like. NULL if there are none. */
const char *gf_text_nearest(const char *typed, const GPtrArray *known);

/* The same, but NULL unless `typed` is plainly a slip for that one and no other. */
const char *gf_text_misspelt(const char *typed, const GPtrArray *known);

/* The number of single-letter edits between two words, ignoring case. */
guint gf_text_distance(const char *a, const char *b);

/* Orders pointers to strings so that nvidia2 precedes nvidia10. For g_ptr_array_sort(). */
int gf_text_compare_naturally(gconstpointer a, gconstpointer b);
/* The same, byte by byte. */
int gf_text_compare(gconstpointer a, gconstpointer b);

/* The parts of a text between any of `separators`, without the empty ones. NULL has none. */
GPtrArray *gf_text_words(const char *text, const char *separators);

/* The text after its byte order mark, if it has one. */
const char *gf_text_skip_mark(const char *text);

/* Appends a paragraph as lines of at most `width` bytes, each starting with `indent`. */
void gf_text_append_wrapped(GString *out, const char *text, const char *indent, gsize width);
