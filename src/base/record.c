#include "base/record.h"

#include <string.h>

#define MEMBER(Type, record, field) G_STRUCT_MEMBER(Type, record, (field)->offset)

gpointer gf_record_new(const GfRecordType *type)
{
    gpointer record = g_malloc0(type->size);
    for (const GfField *field = type->fields; field->name; field++) {
        if (field->kind == GF_FIELD_INT)
            MEMBER(gint64, record, field) = GF_UNKNOWN;
        else if (field->kind == GF_FIELD_NAMES)
            MEMBER(GPtrArray *, record, field) = gf_strings_new();
        else if (field->kind == GF_FIELD_RECORDS)
            MEMBER(GPtrArray *, record, field) = g_ptr_array_new_with_free_func(field->type->free);
    }
    return record;
}

gpointer gf_record_append(GPtrArray *records, const GfRecordType *type)
{
    gpointer record = gf_record_new(type);
    g_ptr_array_add(records, record);
    return record;
}

void gf_record_free(const GfRecordType *type, gpointer record)
{
    if (!record)
        return;
    if (type->clear)
        type->clear(record);
    for (const GfField *field = type->fields; field->name; field++) {
        switch (field->kind) {
        case GF_FIELD_BOOL:
        case GF_FIELD_INT:
        case GF_FIELD_ENUM:
            break;
        case GF_FIELD_NAME:
        case GF_FIELD_TEXT:
        case GF_FIELD_BYTES:
            g_free(MEMBER(char *, record, field));
            break;
        case GF_FIELD_NAMES:
        case GF_FIELD_RECORDS:
            g_ptr_array_unref(MEMBER(GPtrArray *, record, field));
            break;
        case GF_FIELD_RECORD:
        case GF_FIELD_PART:
            gf_record_free(field->type, MEMBER(gpointer, record, field));
            break;
        }
    }
    g_free(record);
}

static json_t *bytes_to_json(const char *bytes)
{
    if (!bytes)
        return json_null();
    json_t *lines = json_array();
    for (const char *start = bytes;;) {
        const char *end = strchrnul(start, '\n');
        g_autofree char *line = g_strndup(start, (gsize)(end - start));
        g_autofree char *escaped = g_strescape(line, "\"\t");
        json_array_append_new(lines, json_string(escaped));
        if (!*end)
            return lines;
        start = end + 1;
    }
}

static json_t *records_to_json(const GfRecordType *type, const GPtrArray *records)
{
    json_t *array = json_array();
    GF_FOREACH (const void, record, records)
        json_array_append_new(array, gf_record_to_json(type, record));
    return array;
}

static json_t *field_to_json(const GfField *field, gconstpointer record)
{
    switch (field->kind) {
    case GF_FIELD_BOOL:
        return json_boolean(MEMBER(gboolean, record, field));
    case GF_FIELD_INT:
        return gf_json_number(MEMBER(gint64, record, field));
    case GF_FIELD_ENUM:
        return json_string(field->values[MEMBER(int, record, field)]);
    case GF_FIELD_NAME:
    case GF_FIELD_TEXT:
        return gf_json_text(MEMBER(char *, record, field));
    case GF_FIELD_BYTES:
        return bytes_to_json(MEMBER(char *, record, field));
    case GF_FIELD_NAMES:
        return gf_json_texts(MEMBER(GPtrArray *, record, field));
    case GF_FIELD_RECORD:
    case GF_FIELD_PART:
        return gf_record_to_json(field->type, MEMBER(gpointer, record, field));
    case GF_FIELD_RECORDS:
        return records_to_json(field->type, MEMBER(GPtrArray *, record, field));
    }
    g_assert_not_reached();
}

json_t *gf_record_to_json(const GfRecordType *type, gconstpointer record)
{
    if (!record)
        return json_null();
    json_t *object = json_object();
    for (const GfField *field = type->fields; field->name; field++)
        json_object_set_new(object, field->name, field_to_json(field, record));
    return object;
}

static gboolean int_from_json(const json_t *value, gint64 *number, GError **error)
{
    *number = json_integer_value(value);
    if (!json_is_integer(value) || *number < 0 || *number > G_MAXUINT32)
        return gf_fail(error, "expected a number from 0 to %u", G_MAXUINT32);
    return TRUE;
}

static gboolean enum_from_json(const GfField *field, const json_t *value, int *position,
                               GError **error)
{
    for (*position = 0; field->values[*position]; (*position)++)
        if (g_strcmp0(field->values[*position], json_string_value(value)) == 0)
            return TRUE;
    return gf_fail(error, "expected a word such as \"%s\"", field->values[0]);
}

static gboolean names_from_json(const json_t *array, GPtrArray *names, GError **error)
{
    size_t i;
    const json_t *name;
    json_array_foreach (array, i, name)
        if (json_is_string(name))
            g_ptr_array_add(names, g_strdup(json_string_value(name)));
    if (!json_is_array(array) || names->len != json_array_size(array))
        return gf_fail(error, "expected a list of strings");
    return TRUE;
}

static gboolean bytes_from_json(const json_t *array, char **bytes, GError **error)
{
    g_autoptr(GPtrArray) lines = gf_strings_new();
    if (!names_from_json(array, lines, error))
        return FALSE;
    g_ptr_array_add(lines, g_strdup(""));
    g_autofree char *escaped = gf_strings_join(lines, "\n");
    /* The extra line end keeps a stray backslash from ending the string, which GLib warns of. */
    *bytes = g_strcompress(escaped);
    if (**bytes)
        (*bytes)[strlen(*bytes) - 1] = '\0';
    return TRUE;
}

static gboolean records_from_json(const GfRecordType *type, const json_t *array, GPtrArray *records,
                                  GError **error)
{
    if (!json_is_array(array))
        return gf_fail(error, "expected a list");
    size_t i;
    const json_t *object;
    json_array_foreach (array, i, object) {
        gpointer record = gf_record_from_json(type, object, error);
        if (!record) {
            g_prefix_error(error, "item %zu: ", i + 1);
            return FALSE;
        }
        g_ptr_array_add(records, record);
    }
    return TRUE;
}

static gboolean field_from_json(const GfField *field, const json_t *value, gpointer record,
                                GError **error)
{
    if (!value || json_is_null(value))
        return (field->kind != GF_FIELD_NAME && field->kind != GF_FIELD_PART) ||
               gf_fail(error, "missing");

    switch (field->kind) {
    case GF_FIELD_BOOL:
        MEMBER(gboolean, record, field) = json_is_true(value);
        return json_is_boolean(value) || gf_fail(error, "expected true or false");
    case GF_FIELD_INT:
        return int_from_json(value, &MEMBER(gint64, record, field), error);
    case GF_FIELD_ENUM:
        return enum_from_json(field, value, &MEMBER(int, record, field), error);
    case GF_FIELD_NAME:
    case GF_FIELD_TEXT:
        MEMBER(char *, record, field) = g_strdup(json_string_value(value));
        return json_is_string(value) || gf_fail(error, "expected a string");
    case GF_FIELD_BYTES:
        return bytes_from_json(value, &MEMBER(char *, record, field), error);
    case GF_FIELD_NAMES:
        return names_from_json(value, MEMBER(GPtrArray *, record, field), error);
    case GF_FIELD_RECORD:
    case GF_FIELD_PART:
        MEMBER(gpointer, record, field) = gf_record_from_json(field->type, value, error);
        return MEMBER(gpointer, record, field) != NULL;
    case GF_FIELD_RECORDS:
        return records_from_json(field->type, value, MEMBER(GPtrArray *, record, field), error);
    }
    g_assert_not_reached();
}

gpointer gf_record_from_json(const GfRecordType *type, const json_t *object, GError **error)
{
    if (!json_is_object(object)) {
        gf_fail(error, "expected an object");
        return NULL;
    }
    gpointer record = gf_record_new(type);
    for (const GfField *field = type->fields; field->name; field++) {
        if (!field_from_json(field, json_object_get(object, field->name), record, error)) {
            g_prefix_error(error, "%s: ", field->name);
            gf_record_free(type, record);
            return NULL;
        }
    }
    return record;
}

gpointer gf_record_copy(const GfRecordType *type, gconstpointer record)
{
    g_autoptr(json_t) object = gf_record_to_json(type, record);
    return gf_record_from_json(type, object, NULL);
}
