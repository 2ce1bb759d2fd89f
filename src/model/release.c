#include "model/release.h"

GfRelease gf_release_parse(const char *text)
{
    guint64 parts[3] = {0};
    guint count = 0;
    while (text && count < G_N_ELEMENTS(parts) && g_ascii_isdigit(*text)) {
        char *end;
        parts[count] = g_ascii_strtoull(text, &end, 10);
        if (parts[count++] > 99)
            return GF_RELEASE_UNKNOWN;
        text = *end == '.' ? end + 1 : NULL;
    }
    return count < 2 ? GF_RELEASE_UNKNOWN : GF_RELEASE(parts[0], parts[1], parts[2]);
}

char *gf_release_series(GfRelease release)
{
    return g_strdup_printf("%u.%02u", release / 10000, release / 100 % 100);
}

gboolean gf_release_before(GfRelease release, GfRelease other)
{
    return release != GF_RELEASE_UNKNOWN && release < other;
}
