#include "base/numbers.h"

GArray *gf_numbers_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(gint64));
}

static gboolean read_number(const char **at, guint64 *number)
{
    char *end;
    if (!g_ascii_isdigit(**at))
        return FALSE;
    *number = g_ascii_strtoull(*at, &end, 10);
    *at = end;
    return *number < GF_NUMBERS_LIMIT;
}

GArray *gf_numbers_parse(const char *text)
{
    if (!text)
        return NULL;
    g_autoptr(GArray) numbers = gf_numbers_new();
    while (*text) {
        guint64 low, high;
        if (!read_number(&text, &low))
            return NULL;
        high = low;
        if (*text == '-') {
            text++;
            if (!read_number(&text, &high))
                return NULL;
        }
        if (high < low || numbers->len + (high - low) >= GF_NUMBERS_LIMIT)
            return NULL;
        for (guint64 number = low; number <= high; number++)
            gf_numbers_add(numbers, (gint64)number);
        text += *text == ',';
    }
    gf_numbers_sort(numbers);
    return g_steal_pointer(&numbers);
}

void gf_numbers_add(GArray *numbers, gint64 number)
{
    g_array_append_val(numbers, number);
}

static int compare(gconstpointer a, gconstpointer b)
{
    gint64 first = *(const gint64 *)a, second = *(const gint64 *)b;
    return (first > second) - (first < second);
}

void gf_numbers_sort(GArray *numbers)
{
    g_array_sort(numbers, compare);
    guint kept = 0;
    for (guint i = 0; i < numbers->len; i++)
        if (kept == 0 || gf_numbers_at(numbers, i) != gf_numbers_at(numbers, kept - 1))
            g_array_index(numbers, gint64, kept++) = gf_numbers_at(numbers, i);
    g_array_set_size(numbers, kept);
}

gint64 gf_numbers_at(const GArray *numbers, guint position)
{
    return g_array_index(numbers, gint64, position);
}

gboolean gf_numbers_contain(const GArray *numbers, gint64 number)
{
    return g_array_binary_search((GArray *)numbers, &number, compare, NULL);
}

char *gf_numbers_summarize(const GArray *numbers, guint limit)
{
    g_autoptr(GPtrArray) words = gf_strings_new();
    for (guint i = 0; i < numbers->len; i++)
        g_ptr_array_add(words, g_strdup_printf("%" PRId64, gf_numbers_at(numbers, i)));
    return gf_strings_summarize(words, limit);
}
