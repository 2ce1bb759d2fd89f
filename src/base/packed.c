#include "base/packed.h"

#include <string.h>

#define MEMBER(Type, record, field) G_STRUCT_MEMBER(Type, record, (field)->offset)

static guint32 hash_fields(const GfRecordType *type)
{
    guint32 hash = 0;
    for (const GfField *field = type->fields; field->name; field++) {
        hash = hash * 31 + g_str_hash(field->name) + field->kind;
        hash += field->type ? hash_fields(field->type) : 0;
        for (const char *const *value = field->values; value && *value; value++)
            hash = hash * 31 + g_str_hash(*value);
    }
    return hash;
}

/* Digits and a blank. GF_UNKNOWN has no digits. */
static void put_number(GString *out, gint64 number)
{
    char digits[sizeof "9223372036854775807 "], *first = digits + sizeof digits;
    *--first = ' ';
    if (number == 0)
        *--first = '0';
    for (; number > 0; number /= 10)
        *--first = (char)('0' + number % 10);
    g_string_append_len(out, first, digits + sizeof digits - first);
}

/* Its length, and then its bytes. */
static void put_text(GString *out, const char *text)
{
    put_number(out, text ? (gint64)strlen(text) : GF_UNKNOWN);
    g_string_append(out, text ? text : "");
}

static void put_record(GString *out, const GfRecordType *type, gconstpointer record)
{
    for (const GfField *field = type->fields; field->name; field++) {
        switch (field->kind) {
        case GF_FIELD_BOOL:
        case GF_FIELD_ENUM:
            put_number(out, MEMBER(int, record, field));
            break;
        case GF_FIELD_INT:
            put_number(out, MEMBER(gint64, record, field));
            break;
        case GF_FIELD_NAME:
        case GF_FIELD_TEXT:
        case GF_FIELD_BYTES:
            put_text(out, MEMBER(char *, record, field));
            break;
        case GF_FIELD_NAMES:
            put_number(out, MEMBER(GPtrArray *, record, field)->len);
            GF_FOREACH (const char, name, MEMBER(GPtrArray *, record, field))
                put_text(out, name);
            break;
        case GF_FIELD_RECORD:
        case GF_FIELD_PART:
            put_number(out, MEMBER(gpointer, record, field) != NULL);
            if (MEMBER(gpointer, record, field))
                put_record(out, field->type, MEMBER(gpointer, record, field));
            break;
        case GF_FIELD_RECORDS:
            put_number(out, MEMBER(GPtrArray *, record, field)->len);
            GF_FOREACH (const void, item, MEMBER(GPtrArray *, record, field))
                put_record(out, field->type, item);
            break;
        }
    }
}

char *gf_record_pack(const GfRecordType *type, gconstpointer record)
{
    GString *out = g_string_new(NULL);
    put_number(out, hash_fields(type));
    put_record(out, type, record);
    return g_string_free(out, FALSE);
}

typedef struct {
    const char *at;
    gboolean has_failed;
} Reader;

static gint64 take_number(Reader *reader)
{
    gint64 number = GF_UNKNOWN;
    for (; g_ascii_isdigit(*reader->at) && number <= G_MAXUINT32; reader->at++)
        number = MAX(number, 0) * 10 + (*reader->at - '0');
    reader->has_failed |= *reader->at != ' ' || number > G_MAXUINT32;
    reader->at += !reader->has_failed;
    return reader->has_failed ? GF_UNKNOWN : number;
}

static char *take_text(Reader *reader, gboolean is_required)
{
    gint64 length = take_number(reader);
    if (length == GF_UNKNOWN || strnlen(reader->at, (size_t)length) < (size_t)length) {
        reader->has_failed |= is_required || length != GF_UNKNOWN;
        return NULL;
    }
    reader->at += length;
    return g_strndup(reader->at - length, (gsize)length);
}

static int take_choice(Reader *reader, guint count)
{
    gint64 choice = take_number(reader);
    reader->has_failed |= choice < 0 || choice >= count;
    return reader->has_failed ? 0 : (int)choice;
}

static gpointer take_record(Reader *reader, const GfRecordType *type)
{
    gpointer record = gf_record_new(type);
    for (const GfField *field = type->fields; field->name; field++) {
        switch (field->kind) {
        case GF_FIELD_BOOL:
            MEMBER(gboolean, record, field) = take_number(reader) > 0;
            break;
        case GF_FIELD_ENUM:
            MEMBER(int, record, field) = take_choice(reader, g_strv_length((char **)field->values));
            break;
        case GF_FIELD_INT:
            MEMBER(gint64, record, field) = take_number(reader);
            break;
        case GF_FIELD_NAME:
        case GF_FIELD_TEXT:
        case GF_FIELD_BYTES:
            MEMBER(char *, record, field) = take_text(reader, field->kind == GF_FIELD_NAME);
            break;
        case GF_FIELD_RECORD:
        case GF_FIELD_PART:
            if (take_choice(reader, 2))
                MEMBER(gpointer, record, field) = take_record(reader, field->type);
            else
                reader->has_failed |= field->kind == GF_FIELD_PART;
            break;
        case GF_FIELD_NAMES:
        case GF_FIELD_RECORDS:
            for (gint64 left = take_number(reader); left > 0 && !reader->has_failed; left--)
                g_ptr_array_add(MEMBER(GPtrArray *, record, field),
                                field->type ? take_record(reader, field->type)
                                            : take_text(reader, TRUE));
            break;
        }
    }
    return record;
}

gpointer gf_record_unpack(const GfRecordType *type, const char *text, GError **error)
{
    Reader reader = {text, FALSE};
    if (take_number(&reader) != hash_fields(type)) {
        gf_fail(error, "it is of another release");
        return NULL;
    }
    gpointer record = take_record(&reader, type);
    if (!reader.has_failed && !*reader.at)
        return record;
    gf_record_free(type, record);
    gf_fail(error, "it is cut short or damaged");
    return NULL;
}
