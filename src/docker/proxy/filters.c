#include "docker/proxy/filters.h"

#include "base/text.h"
#include "docker/proxy/schema.h"

#include <string.h>

/* Each filter is a list of texts, or has them as its keys. */
static gboolean rebuild_filter(json_t *filter, json_t *rebuilt)
{
    const char *key;
    const json_t *value;
    size_t at;
    json_object_foreach (filter, key, value)
        json_object_set_new(rebuilt, key, json_true());
    json_array_foreach (filter, at, value)
        if (json_object_set_new(rebuilt, json_string_value(value), json_true()) != 0)
            return FALSE;
    return json_is_object(filter) || json_is_array(filter);
}

json_t *gf_filters_read(const GfCall *call, GError **error)
{
    const char *text = gf_call_parameter(call, "filters"), *name;
    g_autoptr(json_t) asked = json_loads(text && *text ? text : "{}", 0, NULL);
    g_autoptr(json_t) filters = json_object();
    gboolean is_valid = json_is_object(asked);
    json_t *filter;
    json_object_foreach (asked, name, filter)
        is_valid &= rebuild_filter(filter, gf_json_part(filters, name));
    if (is_valid)
        return g_steal_pointer(&filters);
    gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the filters are not lists of texts");
    return NULL;
}

void gf_filters_write(GfCall *call, const json_t *filters)
{
    g_autofree char *text = json_dumps(filters, JSON_COMPACT);
    gf_call_set_parameter(call, "filters", text);
}

void gf_filters_move(json_t *filters, const char *name, json_t *to)
{
    json_object_set(to, name, json_object_get(filters, name));
    json_object_del(filters, name);
}

void gf_filters_add_engine_names(json_t *filters, const char *name, const GfOwner *owner)
{
    g_autoptr(json_t) values = json_copy(json_object_get(filters, name));
    const char *value;
    const json_t *unused;
    json_object_foreach (values, value, unused) {
        g_autofree char *known = gf_owner_name(owner, value);
        json_object_set_new(json_object_get(filters, name), known, json_true());
    }
}

gboolean gf_filters_match(const json_t *filters, const char *name, const char *text)
{
    json_t *patterns = json_object_get(filters, name);
    const char *pattern;
    const json_t *unused;
    json_object_foreach (patterns, pattern, unused) {
        /* The engine's own expressions take no more than linear time. */
        g_autofree char *bounded = g_strconcat("(*LIMIT_MATCH=10000)", pattern, NULL);
        if (g_str_equal(pattern, text) || g_regex_match_simple(bounded, text, G_REGEX_RAW, 0))
            return TRUE;
    }
    return json_object_size(patterns) == 0;
}

/* Of Go's, such as 1h30m. */
static double parse_duration(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"h", 3600}, {"ms", 1e-3}, {"m", 60}, {"s", 1}};
    double seconds = 0;
    for (char *at = (char *)text; *at;) {
        double amount = g_ascii_strtod(at, &at);
        size_t i = 0;
        while (!g_str_has_prefix(at, units[i].name))
            i++;
        seconds += amount * units[i].seconds;
        at += strlen(units[i].name);
    }
    return seconds;
}

/* In seconds since 1970, from a duration before now, a number or a date. */
static gboolean parse_until(const char *text, gint64 *until)
{
    if (gf_matches("(\\d{1,9}(\\.\\d+)?(h|ms|m|s)){1,4}", text)) {
        *until = g_get_real_time() / G_USEC_PER_SEC - (gint64)parse_duration(text);
        return TRUE;
    }
    if (gf_matches("\\d{1,12}(\\.\\d+)?", text)) {
        *until = g_ascii_strtoll(text, NULL, 10);
        return TRUE;
    }
    g_autofree char *whole = g_strconcat(text,
                                         !strchr(text, 'T')                     ? "T00:00:00"
                                         : gf_matches(".*T\\d\\d:\\d\\d", text) ? ":00"
                                                                                : "",
                                         NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(whole, zone);
    *until = date ? g_date_time_to_unix(date) : 0;
    return date != NULL;
}

gboolean gf_filters_check_prune(const json_t *filters, const char *known, GError **error)
{
    const char *text;
    const json_t *unused;
    gint64 until;
    json_object_foreach ((json_t *)filters, text, unused)
        if (!gf_text_list_has(known, text) || !gf_matches("[a-z!]+", text))
            return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "invalid filter '%.64s'; use %s", text,
                                known);
    json_object_foreach (json_object_get(filters, "until"), text, unused)
        if (!parse_until(text, &until))
            return gf_http_fail(error, GF_HTTP_BAD_REQUEST,
                                "until=%.64s is no time; give one such as 24h or 2026-01-31", text);
    return TRUE;
}

/* Each of `wanted` is KEY or KEY=VALUE. */
static gboolean has_all(const json_t *labels, json_t *wanted)
{
    const char *pair;
    const json_t *unused;
    json_object_foreach (wanted, pair, unused) {
        g_auto(GStrv) parts = g_strsplit(pair, "=", 2);
        const char *value = json_string_value(json_object_get(labels, parts[0]));
        if (!value || (parts[1] && !g_str_equal(parts[1], value)))
            return FALSE;
    }
    return TRUE;
}

gboolean gf_filters_allow_prune(const json_t *filters, const json_t *labels, gint64 created)
{
    const char *text;
    const json_t *unused;
    gint64 until;
    json_object_foreach (json_object_get(filters, "until"), text, unused)
        if (!parse_until(text, &until) || created > until)
            return FALSE;
    json_t *unwanted = json_object_get(filters, "label!");
    return has_all(labels, json_object_get(filters, "label")) &&
           (json_object_size(unwanted) == 0 || !has_all(labels, unwanted));
}
