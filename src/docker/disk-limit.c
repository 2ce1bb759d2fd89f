#include "docker/disk-limit.h"

#include <sys/statvfs.h>

#define DEFAULT_PERCENT 25

char *gf_disk_folder(const GfEngine *engine, GError **error)
{
    g_autoptr(json_t) info = gf_engine_ask(engine, "GET", NULL, error, "/info");
    const char *folder = gf_json_text_at(info, "DockerRootDir");
    if (info && !folder)
        gf_fail(error, "the Docker engine does not say where its files are");
    return g_strdup(folder);
}

gint64 gf_disk_limit(const GfGuardSettings *settings, const char *folder, GError **error)
{
    if (settings->disk_mib > 0)
        return settings->disk_mib << 20;
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0) {
        gf_fail_errno(error, "the guard cannot measure %s", folder);
        return GF_UNKNOWN;
    }
    /* A tmpfs may have no size. */
    gint64 size = disk.f_blocks > 0 ? (gint64)(disk.f_blocks * disk.f_frsize) : G_MAXINT64 / 4;
    return size / 100 * (settings->disk_percent > 0 ? settings->disk_percent : DEFAULT_PERCENT);
}

gint64 gf_disk_sum(json_t *parts, const char *key)
{
    gint64 sum = 0;
    const char *unused;
    const json_t *part;
    json_object_foreach (parts, unused, part)
        sum += json_integer_value(json_object_get(part, key));
    return sum;
}

gint64 gf_disk_of_images(json_t *items)
{
    g_autoptr(json_t) layers = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (items, key, value)
        json_object_update(layers, json_object_get(value, "layers"));
    gint64 sum = 0;
    json_object_foreach (layers, key, value)
        sum += json_integer_value(value);
    return sum;
}

char *gf_disk_format(gint64 bytes)
{
    /* GLib puts a no-break space before the unit. */
    g_autofree char *text = g_format_size_full((guint64)MAX(bytes, 0), G_FORMAT_SIZE_IEC_UNITS);
    GString *plain = g_string_new(text);
    g_string_replace(plain, "\u00a0", " ", 0);
    return g_string_free(plain, FALSE);
}
