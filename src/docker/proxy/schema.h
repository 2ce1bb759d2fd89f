/*
 * Rebuilds a client's JSON from a table of the fields that we know, so the engine sees only those.
 */
#pragma once

#include "base/record.h"
#include "docker/http.h"

typedef enum {
    GF_VALUE_TYPE_SWITCH,
    GF_VALUE_TYPE_NUMBER,
    GF_VALUE_TYPE_TEXT,
    GF_VALUE_TYPE_OBJECT,
    GF_VALUE_TYPE_ANY,     /* for our own reading; whoever reads it takes it out */
    GF_VALUE_TYPE_DROPPED, /* harmless, and of no use to the engine */
    GF_VALUE_TYPE_REFUSED, /* unless it is empty */
    GF_VALUE_TYPE_ABSENT,  /* unless it is null, as an empty list means something */
} GfValueType;

typedef enum {
    GF_ONE,
    GF_LIST, /* the engine takes a lone text for a list of one, too */
    GF_MAP,  /* under keys of the client's choice */
    GF_MAP_OF_LISTS,
} GfMultitude;

typedef struct GfSchema GfSchema;

/* One field. A table of them ends with a NULL name. */
struct GfSchema {
    const char *name;
    GfValueType shape;
    GfMultitude multitude;
    const GfSchema *fields; /* of an object */
    const char *pattern;    /* that all of a text or number must match; NULL for any */
    const char *option;     /* by which users know it */
    const char *advice;     /* for one who is refused */
};

/*
 * Names match in any letter case, as they do in the engine, and come out as the table spells them.
 * One that is not in the table is refused, unless its value is empty: clients send many such.
 */
json_t *gf_schema_rebuild(const GfSchema *fields, const json_t *object, GError **error);

/* Whether all of a text, which may be NULL, matches a regular expression. */
gboolean gf_matches(const char *pattern, const char *text);
