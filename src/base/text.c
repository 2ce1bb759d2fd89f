#include "base/text.h"

#include <string.h>

#define CLIP_LENGTH 60
#define MAX_SLIPS 2
#define MAX_COMPARED 64

static gboolean is_invisible(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *gf_text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (is_invisible(c))
            g_string_append_printf(printable, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
        else
            g_string_append_unichar(printable, c);
    }
    return g_string_free(printable, FALSE);
}

char *gf_text_clip(const char *text)
{
    gboolean is_long = strnlen(text, CLIP_LENGTH + 1) > CLIP_LENGTH;
    return g_strdup_printf("%.*s%s", CLIP_LENGTH, text, is_long ? "..." : "");
}

const char *gf_plural(gint64 count)
{
    return count == 1 ? "" : "s";
}

gint64 gf_text_number(const char *text)
{
    guint64 number;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &number, NULL))
        return GF_UNKNOWN;
    return (gint64)number;
}

gint64 gf_text_number_between(const char *text, const char *prefix, const char *suffix)
{
    if (!g_str_has_prefix(text, prefix))
        return GF_UNKNOWN;
    const char *rest = text + strlen(prefix);
    if (!g_str_has_suffix(rest, suffix))
        return GF_UNKNOWN;
    g_autofree char *digits = g_strndup(rest, strlen(rest) - strlen(suffix));
    return gf_text_number(digits);
}

gboolean gf_text_list_has(const char *list, const char *word)
{
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(word) && g_ascii_strncasecmp(list, word, length) == 0)
            return TRUE;
        list += length + (list[length] == ',');
    }
    return FALSE;
}

guint gf_text_distance(const char *a, const char *b)
{
    guint b_length = (guint)strnlen(b, MAX_COMPARED);
    guint row[MAX_COMPARED + 1];
    for (guint j = 0; j <= MAX_COMPARED; j++)
        row[j] = j;
    for (guint i = 0; i < MAX_COMPARED && a[i]; i++) {
        guint diagonal = row[0]++;
        for (guint j = 0; j < b_length; j++) {
            guint replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j]));
            guint inserted = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, inserted);
        }
    }
    return row[b_length];
}

static gboolean swaps_neighbours(const char *a, const char *b)
{
    while (*a && g_ascii_tolower(*a) == g_ascii_tolower(*b))
        a++, b++;
    return *a && *b && a[0] == b[1] && a[1] == b[0] && g_ascii_strcasecmp(a + 2, b + 2) == 0;
}

const char *gf_text_misspelt(const char *typed, const GPtrArray *known)
{
    const char *nearest = NULL;
    guint least = G_MAXUINT;
    GF_FOREACH (const char, candidate, known) {
        guint distance =
            swaps_neighbours(typed, candidate) ? 1 : gf_text_distance(typed, candidate);
        if (distance <= least)
            nearest = distance < least ? candidate : NULL;
        least = MIN(least, distance);
    }
    return nearest && least <= MAX_SLIPS && (size_t)least * 2 < strlen(nearest) ? nearest : NULL;
}

const char *gf_text_nearest(const char *typed, const GPtrArray *known)
{
    const char *nearest = NULL;
    guint least = G_MAXUINT;
    GF_FOREACH (const char, candidate, known) {
        guint distance = gf_text_distance(typed, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

int gf_text_compare_naturally(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int gf_text_compare(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *gf_text_words(const char *text, const char *separators)
{
    GPtrArray *words = gf_strings_new();
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        g_ptr_array_add(words, g_strndup(text, length));
        text += length;
    }
    return words;
}

const char *gf_text_skip_mark(const char *text)
{
    return g_str_has_prefix(text, GF_BYTE_ORDER_MARK) ? text + strlen(GF_BYTE_ORDER_MARK) : text;
}

void gf_text_append_wrapped(GString *out, const char *text, const char *indent, gsize width)
{
    g_autoptr(GPtrArray) words = gf_text_words(text, " ");
    gsize line_start = out->len;
    GF_FOREACH (const char, word, words) {
        if (word_index > 0 && out->len - line_start + 1 + strlen(word) > width)
            line_start = g_string_append_c(out, '\n')->len;
        g_string_append_printf(out, "%s%s", out->len == line_start ? indent : " ", word);
    }
    g_string_append_c(out, '\n');
}
