#include "programs/spank/renumber.h"

#include <stdio.h>
#include <stdlib.h>

bool gf_renumber(const struct gf_visible *visible, const char *list, char *out, size_t size)
{
    for (size_t used = 0; *list >= '0' && *list <= '9';) {
        char *end;
        unsigned long idx = strtoul(list, &end, 10);
        size_t position = 0;
        while (position < visible->count && visible->indexes[position] != idx)
            position++;
        used += (size_t)snprintf(out + used, size - used, "%s%zu", used ? "," : "", position);
        if (position == visible->count || used >= size || (*end && *end != ','))
            return false;
        if (!*end)
            return true;
        list = end + 1;
    }
    return false;
}

bool gf_counts_past(const struct gf_visible *visible, const char *list)
{
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ','))
        if (strtoul(list, &end, 10) >= visible->count)
            return true;
    return false;
}
