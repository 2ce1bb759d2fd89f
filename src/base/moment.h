/* Moments as sacct and users write them, in seconds since 1970 and the local time zone. */
#pragma once

#include "base/base.h"

#define GF_HOUR 3600
#define GF_DAY ((gint64)24 * GF_HOUR)

gint64 gf_now(void);

/* Reads 2026-03-01, with T14:30 or T14:30:59, or seconds. GF_UNKNOWN outside 2000 to 2099. */
gint64 gf_moment_parse(const char *text, GTimeZone *zone);

/* Reads "45s", "90m", "12h", "30d" or "4w" as seconds. GF_UNKNOWN for any other text. */
gint64 gf_span_of_time_parse(const char *text);
/*
 * Reads Slurm's M, M:S, H:M:S, D-H, D-H:M or D-H:M:S as minutes, rounded up. GF_UNKNOWN for NULL,
 * or a word such as UNLIMITED.
 */
gint64 gf_time_limit_parse(const char *text);
/* "45s", "5m" or "26h 10m". */
char *gf_seconds_describe(gint64 seconds);

/* By a format of g_date_time_format(). */
char *gf_moment_format(gint64 moment, const char *format);

/* As short as is clear at `now`: "14:30", "Tue 14:30" or "Mar 01". "-" for GF_UNKNOWN. */
char *gf_moment_brief(gint64 moment, gint64 now);

/* The midnight that begins the next day; the one that began the moment's week, on Monday. */
gint64 gf_moment_next_day(gint64 moment);
gint64 gf_moment_week(gint64 moment);
