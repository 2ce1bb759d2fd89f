#include "base/moment.h"

#include "base/text.h"

#include <string.h>
#include <time.h>

#define YEAR_2000 G_GINT64_CONSTANT(946684800)
#define YEAR_2100 G_GINT64_CONSTANT(4102444800)
#define JULIAN_1970 719163

gint64 gf_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

/* GLib's own reader takes several times as long, and a history has millions of these. */
static gint64 parse_calendar(const char *text, GTimeZone *zone)
{
    static const char pattern[] = "0000-00-00T00:00:00";
    size_t length = strlen(text);
    if (length != strlen("0000-00-00") && length != strlen("0000-00-00T00:00") &&
        length != strlen(pattern))
        return GF_UNKNOWN;
    enum {
        YEAR,
        MONTH,
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        PARTS
    };
    int parts[PARTS] = {0}, *part = parts;
    for (size_t i = 0; i < length; i++) {
        if (pattern[i] == '0' && g_ascii_isdigit(text[i]))
            *part = *part * 10 + (text[i] - '0');
        else if (text[i] == pattern[i] || (pattern[i] == 'T' && text[i] == ' '))
            part++;
        else
            return GF_UNKNOWN;
    }
    if (!g_date_valid_dmy((GDateDay)parts[DAY], (GDateMonth)parts[MONTH], (GDateYear)parts[YEAR]) ||
        parts[HOUR] > 23 || parts[MINUTE] > 59 || parts[SECOND] > 60)
        return GF_UNKNOWN;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)parts[DAY], (GDateMonth)parts[MONTH], (GDateYear)parts[YEAR]);
    gint64 local = ((gint64)g_date_get_julian(&date) - JULIAN_1970) * GF_DAY +
                   (parts[HOUR] * GF_HOUR + parts[MINUTE] * 60 + parts[SECOND]);
    int interval = g_time_zone_adjust_time(zone, G_TIME_TYPE_STANDARD, &local);
    return local - g_time_zone_get_offset(zone, interval);
}

gint64 gf_moment_parse(const char *text, GTimeZone *zone)
{
    gint64 moment = strchr(text, '-') ? parse_calendar(text, zone) : gf_text_number(text);
    return moment >= YEAR_2000 && moment < YEAR_2100 ? moment : GF_UNKNOWN;
}

gint64 gf_span_of_time_parse(const char *text)
{
    static const struct {
        const char *suffix;
        gint64 seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", GF_HOUR}, {"d", GF_DAY}, {"w", 7 * GF_DAY}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        gint64 count = gf_text_number_between(text, "", units[i].suffix);
        if (count > 0)
            return count * units[i].seconds;
    }
    return GF_UNKNOWN;
}

gint64 gf_time_limit_parse(const char *text)
{
    if (!text || !g_ascii_isdigit(*text))
        return GF_UNKNOWN;
    static const gint64 seconds_in[] = {GF_DAY, GF_HOUR, 60, 1};
    g_auto(GStrv) fields = g_strsplit_set(text, "-:", G_N_ELEMENTS(seconds_in));
    guint count = g_strv_length(fields);
    guint first = strchr(text, '-') || count > 3 ? 0 : count == 3 ? 1 : 2;
    gint64 seconds = 0;
    for (guint i = 0; i < count; i++)
        seconds += MAX(gf_text_number(fields[i]), 0) * seconds_in[first + i];
    return MIN(gf_divide_up(seconds, 60), G_MAXUINT32);
}

char *gf_seconds_describe(gint64 seconds)
{
    gint64 hours = seconds / GF_HOUR, minutes = seconds % GF_HOUR / 60;
    if (hours > 0 && minutes > 0)
        return g_strdup_printf("%" PRId64 "h %" PRId64 "m", hours, minutes);
    if (hours > 0)
        return g_strdup_printf("%" PRId64 "h", hours);
    return minutes > 0 ? g_strdup_printf("%" PRId64 "m", minutes)
                       : g_strdup_printf("%" PRId64 "s", MAX(seconds, 0));
}

char *gf_moment_format(gint64 moment, const char *format)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    return g_date_time_format(time, format);
}

char *gf_moment_brief(gint64 moment, gint64 now)
{
    struct tm then, today;
    if (moment == GF_UNKNOWN || !localtime_r(&(time_t){moment}, &then) ||
        !localtime_r(&(time_t){now}, &today))
        return g_strdup("-");
    char text[sizeof "2026-03-01"];
    size_t length;
    if (then.tm_yday == today.tm_yday && then.tm_year == today.tm_year)
        length = strftime(text, sizeof text, "%H:%M", &then);
    else if (ABS(moment - now) < 6 * GF_DAY)
        length = strftime(text, sizeof text, "%a %H:%M", &then);
    else if (ABS(moment - now) < 180 * GF_DAY)
        length = strftime(text, sizeof text, "%b %d", &then);
    else
        length = strftime(text, sizeof text, "%F", &then);
    return g_strndup(text, length);
}

static gint64 midnight_after_days(GDateTime *time, int days)
{
    g_autoptr(GDateTime) later = g_date_time_add_days(time, days);
    int year, month, day;
    g_date_time_get_ymd(later, &year, &month, &day);
    g_autoptr(GDateTime) midnight = g_date_time_new_local(year, month, day, 0, 0, 0);
    return g_date_time_to_unix(midnight);
}

gint64 gf_moment_next_day(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    return MAX(midnight_after_days(time, 1), moment + 1);
}

gint64 gf_moment_week(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    return midnight_after_days(time, 1 - g_date_time_get_day_of_week(time));
}
