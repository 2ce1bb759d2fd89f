#include "base/order.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

typedef struct {
    guint32 key, position;
} Entry;

GArray *gf_order_new(guint count)
{
    GArray *positions = g_array_sized_new(FALSE, FALSE, sizeof(guint32), count);
    for (guint32 i = 0; i < count; i++)
        g_array_append_val(positions, i);
    return positions;
}

static void sort_by_digit(const Entry *from, Entry *to, guint count, guint shift)
{
    guint next[DIGITS + 1] = {0};
    for (guint i = 0; i < count; i++)
        next[(from[i].key >> shift) % DIGITS + 1]++;
    for (guint digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (guint i = 0; i < count; i++)
        to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

GArray *gf_order_by(const GArray *positions, GfOrderKey *key_of, gconstpointer data)
{
    g_autofree Entry *entries = g_new(Entry, positions->len);
    guint count = 0;
    for (guint i = 0; i < positions->len; i++) {
        entries[count].position = g_array_index(positions, guint32, i);
        if (key_of(entries[count].position, data, &entries[count].key))
            count++;
    }
    g_autofree Entry *spare = g_new0(Entry, count);
    for (guint shift = 0; shift < 32; shift += DIGIT_BITS) {
        Entry *sorted = spare;
        sort_by_digit(entries, sorted, count, shift);
        spare = entries;
        entries = sorted;
    }
    g_clear_pointer(&spare, g_free);
    GArray *order = g_array_sized_new(FALSE, FALSE, sizeof(guint32), count);
    for (guint i = 0; i < count; i++)
        g_array_append_val(order, entries[i].position);
    return order;
}
