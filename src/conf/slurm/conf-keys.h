/* The keys of Slurm's files: where each may stand, what it takes, and which releases know it. */
#pragma once

#include "model/release.h"
#include "model/source.h"

typedef enum {
    GF_VALUE_TEXT,
    GF_VALUE_BOOLEAN,
    GF_VALUE_SHORT,  /* up to 65535 */
    GF_VALUE_NUMBER, /* may end in k */
    GF_VALUE_FRACTION,
    GF_VALUE_TIME,
} GfValueKind;

typedef struct GfKey GfKey;

struct GfKey {
    const char *name;
    GfValueKind kind;
    guint16 since;        /* the first release that takes it, as YYMM; 0 for 17.02 or before */
    guint16 until;        /* the first that refuses it again, or 0 */
    const GfKey *subkeys; /* if it starts a record line, the keys that may follow */
};

/* The keys that may start a line of a file. A table ends with a NULL name. */
const GfKey *gf_conf_keys(GfRole role);

/* In any letter case. NULL if the table has no such key. */
const GfKey *gf_conf_key_find(const GfKey *table, const char *name);
