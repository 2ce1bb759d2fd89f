#include "model/hostlist.h"

#include "base/text.h"

#include <string.h>

#define SEPARATORS ", \t\n"
#define MAX_DIGITS 18

typedef struct {
    guint64 low, high;
    int width;
} Range;

static gboolean read_number(const char **at, guint64 *number)
{
    size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS)
        return FALSE;
    *number = g_ascii_strtoull(*at, NULL, 10);
    *at += digits;
    return TRUE;
}

/* Reads "7" or "07-12", and stops at the comma or bracket that must follow. */
static gboolean read_range(const char **at, Range *range)
{
    *at += strspn(*at, " \t");
    const char *start = *at;
    if (!read_number(at, &range->low))
        return FALSE;
    range->width = (int)(*at - start);
    range->high = range->low;
    if (**at == '-') {
        (*at)++;
        if (!read_number(at, &range->high))
            return FALSE;
    }
    return **at == ',' || **at == ']';
}

static gboolean too_many(GError **error)
{
    return gf_fail(error, "it has more than %d names, which is gpufence's limit",
                   GF_HOSTLIST_MAX_NAMES);
}

/* Measures the bracket group at `*at`, and steps past it. */
static gboolean measure_group(const char **at, GfHostlistSize *size, guint64 *count, GError **error)
{
    *count = 0;
    do {
        Range range;
        (*at)++;
        if (!read_range(at, &range))
            return gf_fail(error, "brackets must close, and hold only numbers and ranges");
        if (range.low > range.high)
            return gf_fail(error, "a range runs backwards");
        size->longest_range = MAX(size->longest_range, range.high - range.low + 1);
        *count += range.high - range.low + 1;
        if (*count > GF_HOSTLIST_MAX_NAMES)
            return too_many(error);
    } while (**at == ',');
    (*at)++;
    return TRUE;
}

static gboolean measure_item(const char **at, GfHostlistSize *size, GError **error)
{
    guint64 names = 1;
    size_t length = 0;
    for (gboolean after_group = FALSE;; after_group = TRUE) {
        size_t literal = strcspn(*at, "[" SEPARATORS);
        *at += literal;
        length += literal + (after_group ? MAX_DIGITS : 0);
        if (length > GF_HOSTLIST_MAX_NAME_LENGTH)
            return gf_fail(error, "a name is longer than %d bytes", GF_HOSTLIST_MAX_NAME_LENGTH);
        if (**at != '[') {
            size->has_suffix |= after_group && literal > 0;
            break;
        }
        guint64 count;
        if (!measure_group(at, size, &count, error))
            return FALSE;
        names *= count;
        if (names > GF_HOSTLIST_MAX_NAMES)
            return too_many(error);
    }
    size->names += names;
    return size->names <= GF_HOSTLIST_MAX_NAMES || too_many(error);
}

gboolean gf_hostlist_measure(const char *list, GfHostlistSize *size, GError **error)
{
    *size = (GfHostlistSize){0};
    for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS))
        if (!measure_item(&list, size, error))
            return FALSE;
    return TRUE;
}

/* Adds each name that starts with `name` and goes on as the item at `at` does. Returns its end. */
static const char *expand_item(const char *at, GString *name, GPtrArray *names)
{
    size_t literal = strcspn(at, "[" SEPARATORS);
    g_string_append_len(name, at, (gssize)literal);
    at += literal;
    if (*at != '[') {
        g_ptr_array_add(names, g_strdup(name->str));
        return at;
    }

    const char *rest = at + strcspn(at, "]") + 1;
    const char *end = rest;
    gsize stem = name->len;
    Range range;
    while (*at++ != ']' && read_range(&at, &range)) {
        for (guint64 number = range.low; number <= range.high; number++) {
            g_string_truncate(name, stem);
            g_string_append_printf(name, "%0*" PRIu64, range.width, number);
            end = expand_item(rest, name, names);
        }
    }
    return end;
}

GPtrArray *gf_hostlist_expand(const char *list, GError **error)
{
    GfHostlistSize size;
    if (!gf_hostlist_measure(list, &size, error))
        return NULL;

    GPtrArray *names = g_ptr_array_new_full((guint)size.names, g_free);
    g_autoptr(GString) name = g_string_new(NULL);
    for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS))
        list = expand_item(list, g_string_truncate(name, 0), names);
    return names;
}

GPtrArray *gf_hostlist_names(const char *list)
{
    GPtrArray *names = list ? gf_hostlist_expand(list, NULL) : NULL;
    return names ? names : gf_strings_new();
}

/* The length of `name` without the number that ends it. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && length - stem < MAX_DIGITS && g_ascii_isdigit(name[stem - 1]))
        stem--;
    return stem;
}

static gboolean is_next_number(const char *digits, const char *next)
{
    char expected[MAX_DIGITS + 2];
    g_snprintf(expected, sizeof expected, "%0*" PRIu64, (int)strlen(digits),
               g_ascii_strtoull(digits, NULL, 10) + 1);
    return g_str_equal(expected, next);
}

static void append_group(GString *list, const char *const *names, guint count, size_t stem)
{
    g_string_append_len(list, names[0], (gssize)stem);
    for (guint first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && is_next_number(names[last] + stem, names[last + 1] + stem))
            last++;
        g_string_append_printf(list, "%c%s", first ? ',' : '[', names[first] + stem);
        if (last > first)
            g_string_append_printf(list, "-%s", names[last] + stem);
    }
    g_string_append_c(list, ']');
}

static gboolean is_numbered_after(const char *name, const char *first, size_t stem)
{
    return stem_length(name) == stem && name[stem] && strncmp(name, first, stem) == 0;
}

char *gf_hostlist_fold(const GPtrArray *names)
{
    const char *const *name = (const char *const *)names->pdata;
    GString *list = g_string_new(NULL);
    for (guint first = 0, count = 1; first < names->len; first += count, count = 1) {
        size_t stem = stem_length(name[first]);
        while (name[first][stem] && first + count < names->len &&
               is_numbered_after(name[first + count], name[first], stem))
            count++;
        if (first)
            g_string_append_c(list, ',');
        if (count == 1)
            g_string_append(list, name[first]);
        else
            append_group(list, name + first, count, stem);
    }
    return g_string_free(list, FALSE);
}

char *gf_hostlist_fold_sorted(const GPtrArray *names)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(names->len);
    g_ptr_array_extend(sorted, (GPtrArray *)names, NULL, NULL);
    g_ptr_array_sort(sorted, gf_text_compare_naturally);

    g_autoptr(GPtrArray) unique = g_ptr_array_sized_new(names->len);
    for (guint i = 0; i < sorted->len; i++)
        if (i == 0 || !g_str_equal(sorted->pdata[i], sorted->pdata[i - 1]))
            g_ptr_array_add(unique, sorted->pdata[i]);
    return gf_hostlist_fold(unique);
}
