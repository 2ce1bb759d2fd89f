#include "docker/proxy/containers/bounds.h"

#include "base/text.h"
#include "docker/proxy/containers/create.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define LOG_MEGABYTES 100
#define USUAL_LOG_FILES 5
#define MOST_LOG_FILES 100
#define SHORTEST_HEALTH_SECONDS 5
#define NANOSECONDS_PER_SECOND G_GINT64_CONSTANT(1000000000)
#define SHORTEST_START_PERIOD (NANOSECONDS_PER_SECOND / 1000)
#define START_INTERVAL_VERSION 44

/* In megabytes, from a size such as "1.5g". Negative if it is none, or sets no limit. */
static double parse_size(const char *text)
{
    if (!gf_matches("(?i)\\d{1,12}(\\.\\d+)? ?([kmgtp]i?)?b?", text))
        return -1;
    char *unit;
    double size = g_ascii_strtod(text, &unit) / 1e6;
    unit += *unit == ' ';
    const char *units = "kmgtp", *found = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;
    for (const char *each = units; found && each <= found; each++)
        size *= 1000;
    return size > 0 ? size : -1;
}

/* The engine's own settings do not count: its default is no limit. */
static gboolean bound_log(json_t *log, json_t *warnings, GError **error)
{
    const char *type = gf_json_text_at(log, "Type");
    if (g_strcmp0(type, "none") == 0)
        return TRUE;
    if (!type || !*type)
        json_object_set_new(log, "Type", json_string("json-file"));
    json_t *options = gf_json_part(log, "Config");
    const char *size_text = gf_json_text_at(options, "max-size");
    const char *files_text = gf_json_text_at(options, "max-file");
    /* As the engine would, given only a size. The driver "local" does not start with one file. */
    gint64 usual = size_text && g_strcmp0(type, "local") != 0 ? 1 : USUAL_LOG_FILES;
    gint64 files = files_text ? gf_text_number(files_text) : usual;
    if (files < 1 || files > MOST_LOG_FILES)
        return gf_refuse(error, "--log-opt max-file=%.20s is refused; use 1 to %d", files_text,
                         MOST_LOG_FILES);
    json_object_set_new(options, "max-file", json_sprintf("%" PRId64, files));
    double size = parse_size(size_text);
    if (size > 0 && size * (double)files <= LOG_MEGABYTES)
        return TRUE;
    if (size_text)
        gf_create_warn(warnings, "--log-opt is held to %d MB in all; write more to a file of yours",
                       LOG_MEGABYTES);
    json_object_set_new(options, "max-size", json_sprintf("%" PRId64 "m", LOG_MEGABYTES / files));
    return TRUE;
}

gboolean gf_bounds_has_health_check(const json_t *config)
{
    const char *kind = json_string_value(json_array_get(gf_json_at(config, "Healthcheck/Test"), 0));
    return kind && !g_str_equal(kind, "NONE");
}

static json_int_t health_field(const json_t *config, const char *name)
{
    return json_integer_value(json_object_get(json_object_get(config, "Healthcheck"), name));
}

/* The engine takes a field that is 0 from the image, or else from its own, longer defaults. */
static gboolean lengthen(json_t *request, const json_t *image, const char *name)
{
    const json_int_t shortest = SHORTEST_HEALTH_SECONDS * NANOSECONDS_PER_SECOND;
    json_int_t asked = health_field(health_field(request, name) ? request : image, name);
    if (!asked || asked >= shortest)
        return FALSE;
    json_object_set_new(gf_json_part(request, "Healthcheck"), name, json_integer(shortest));
    return TRUE;
}

static void bound_health_check(json_t *request, const json_t *image, const char *version,
                               json_t *warnings)
{
    gboolean is_old =
        *version && gf_text_number_between(version, "/v1.", "") < START_INTERVAL_VERSION;
    if (is_old)
        json_object_del(json_object_get(request, "Healthcheck"), "StartInterval");
    gboolean is_held = lengthen(request, image, "StartInterval");
    /* The engine ignores that field in an older request, so end the period in which it applies. */
    if (is_held && is_old)
        json_object_set_new(gf_json_part(request, "Healthcheck"), "StartPeriod",
                            json_integer(SHORTEST_START_PERIOD));
    is_held |= lengthen(request, image, "Interval");
    gboolean has_own_test = json_array_size(gf_json_at(request, "Healthcheck/Test")) > 0;
    if (is_held && gf_bounds_has_health_check(has_own_test ? request : image))
        gf_create_warn(warnings, "the health check runs every %d seconds, and no more often",
                       SHORTEST_HEALTH_SECONDS);
}

gboolean gf_bounds_apply(json_t *request, const json_t *image, const char *version,
                         json_t *warnings, GError **error)
{
    bound_health_check(request, image, version, warnings);
    return bound_log(gf_json_part(gf_json_part(request, "HostConfig"), "LogConfig"), warnings,
                     error);
}
