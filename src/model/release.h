/* Slurm releases as numbers that compare in order. */
#pragma once

#include "base/base.h"

typedef guint32 GfRelease;

#define GF_RELEASE(year, month, patch) ((GfRelease)((year)*10000 + (month)*100 + (patch)))
#define GF_RELEASE_UNKNOWN 0
/* The last release whose source the tables of keys, defaults and defects were checked against. */
#define GF_RELEASE_NEWEST GF_RELEASE(26, 5, 99)

/* Before this, Slurm can give a GPU out whole while its shards are in use. */
#define GF_RELEASE_SHARDS_FIXED GF_RELEASE(23, 11, 5)

/* Reads "23.02.4", "23.02" or "23.11.0-0rc1". Anything else, or NULL, is unknown. */
GfRelease gf_release_parse(const char *text);

/* "23.02", without the patch level. */
char *gf_release_series(GfRelease release);

/* Whether `release` is known, and older than `other`. */
gboolean gf_release_before(GfRelease release, GfRelease other);
