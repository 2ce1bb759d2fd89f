/*
 * Plain-data structs that a table of fields describes. The one table drives construction, freeing,
 * JSON in both directions and anonymizing, so no field can be left out of any of them.
 */
#pragma once

#include "base/json.h"

#include <stddef.h>

typedef enum {
    GF_FIELD_BOOL,    /* gboolean */
    GF_FIELD_INT,     /* gint64: 0 to 2^32 - 1, or GF_UNKNOWN */
    GF_FIELD_ENUM,    /* an enum, stored by name */
    GF_FIELD_NAME,    /* char *, required */
    GF_FIELD_TEXT,    /* char *, or NULL */
    GF_FIELD_BYTES,   /* char * in any encoding, or NULL; stored as C-escaped lines */
    GF_FIELD_NAMES,   /* GPtrArray of char * */
    GF_FIELD_RECORD,  /* pointer to a record, or NULL */
    GF_FIELD_PART,    /* pointer to a record, required */
    GF_FIELD_RECORDS, /* GPtrArray of records */
} GfFieldKind;

/* What a value would give away. Equal values of one class get equal pseudonyms. */
typedef enum {
    GF_PUBLIC,
    GF_PRIVATE_NODES, /* a host list */
    GF_PRIVATE_USER,
    GF_PRIVATE_PARTITION,
    GF_PRIVATE_FEATURES,  /* a list of nodes' features */
    GF_PRIVATE_GPU,       /* a UUID, unless it is a PCI address or a device file */
    GF_PRIVATE_CONTAINER, /* an id or a name */
    GF_PRIVATE_PROGRAM,   /* a command, an executable or a systemd unit */
    GF_PRIVATE_PATH,
    GF_PRIVATE_REASON, /* a node's, of which Slurm's own words stay */
    GF_PRIVATE_PROSE,  /* a message that may quote any of these */
} GfPrivacy;

typedef struct GfRecordType GfRecordType;

typedef struct {
    const char *name; /* of the member, and of its JSON key */
    size_t offset;
    GfFieldKind kind;
    GfPrivacy privacy;
    const GfRecordType *type;  /* for RECORD, PART and RECORDS */
    const char *const *values; /* for ENUM: its names, then NULL */
} GfField;

struct GfRecordType {
    size_t size;
    const GfField *fields;          /* ends with a NULL name */
    GDestroyNotify free;            /* calls gf_record_free() */
    void (*clear)(gpointer record); /* frees members that are not fields; may be NULL */
};

// clang-format off
#define GF_FIELD(Struct, member, kind, privacy) \
    {#member, offsetof(Struct, member), GF_FIELD_##kind, GF_##privacy, NULL, NULL}
#define GF_FIELD_OF(Struct, member, kind, type) \
    {#member, offsetof(Struct, member), GF_FIELD_##kind, GF_PUBLIC, &(type), NULL}
#define GF_FIELD_AMONG(Struct, member, values) \
    {#member, offsetof(Struct, member), GF_FIELD_ENUM, GF_PUBLIC, NULL, values}

/* Defines `prefix_type` and `prefix_free()`, from the fields that follow. */
#define GF_DEFINE_RECORD(Struct, prefix, clear, ...) \
    static const GfField prefix##_fields[] = {__VA_ARGS__, {0}}; \
    void prefix##_free(gpointer record) { gf_record_free(&prefix##_type, record); } \
    const GfRecordType prefix##_type = {sizeof(Struct), prefix##_fields, prefix##_free, clear}
#define GF_DECLARE_RECORD(Struct, prefix) \
    void prefix##_free(gpointer record); \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Struct, prefix##_free) \
    extern const GfRecordType prefix##_type
// clang-format on

/* A record whose numbers are unknown, whose strings are NULL and whose arrays are empty. */
gpointer gf_record_new(const GfRecordType *type);
/* The same, appended to an array that owns it. */
gpointer gf_record_append(GPtrArray *records, const GfRecordType *type);
/* A copy of the fields, as they would be after being stored. */
gpointer gf_record_copy(const GfRecordType *type, gconstpointer record);
/* Accepts NULL. */
void gf_record_free(const GfRecordType *type, gpointer record);

json_t *gf_record_to_json(const GfRecordType *type, gconstpointer record);

/* Checks every value's type. Absent keys keep their defaults, and unknown keys are passed over. */
gpointer gf_record_from_json(const GfRecordType *type, const json_t *object, GError **error);
