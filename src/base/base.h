/* What every module shares: errors, the unknown number, descriptors and arrays. */
#pragma once

#include <glib.h>
#include <inttypes.h>

#define GF_ERROR gf_error_quark()
GQuark gf_error_quark(void);

/* The value of a count or id that the evidence does not give. It is null in JSON. */
#define GF_UNKNOWN (-1)

static inline gint64 gf_divide_up(gint64 amount, gint64 parts)
{
    return (amount + parts - 1) / parts;
}

/* Sets `error` and returns FALSE. */
gboolean gf_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, with errno's text after the message. */
gboolean gf_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Runs the next statement with `item`, a `Type *`, at each element of a GPtrArray without NULLs.
 * `item_index` is its position.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration.
#define GF_FOREACH(Type, item, array)                                                              \
    for (guint item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                    \
        for (Type *item = NULL;                                                                    \
             item##_index < (array)->len && (item = (array)->pdata[item##_index]); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

/* Closes a descriptor unless it is -1, and sets it to that. errno stays as it is. */
void gf_close(int *descriptor);
/* Marks an int whose descriptor is closed with its scope. */
#define GF_AUTOCLOSE __attribute__((cleanup(gf_close)))
/* Takes a descriptor from such an int. */
int gf_steal_descriptor(int *descriptor);

/* Frees `*string`, and puts `value` in its place. */
void gf_replace(char **string, char *value);

/* A new array that owns its strings. */
GPtrArray *gf_strings_new(void);
gboolean gf_strings_contain(const GPtrArray *strings, const char *wanted);
/* Appends a copy, unless the string is there already. For short lists. */
void gf_strings_add_once(GPtrArray *strings, const char *string);
char *gf_strings_join(const GPtrArray *strings, const char *separator);
/* Joins the first `limit` strings with commas, and counts the rest: "a, b and 3 more". */
char *gf_strings_summarize(const GPtrArray *strings, guint limit);

/* A table from a string, which it does not own, to an array of pointers. */
GHashTable *gf_multimap_new(void);
/* Returns whether the key is new, so that callers can keep the keys in order. */
gboolean gf_multimap_add(GHashTable *multimap, const char *key, gconstpointer value);
