#include "docker/proxy/schema.h"

#include "base/text.h"

gboolean gf_matches(const char *pattern, const char *text)
{
    g_autofree char *whole = g_strconcat("\\A(?:", pattern, ")\\z", NULL);
    return text && g_regex_match_simple(whole, text, G_REGEX_RAW, 0);
}

static gboolean is_empty(const json_t *value, gboolean in_detail)
{
    const char *key;
    size_t at;
    const json_t *part;
    if (json_is_array(value) && !in_detail)
        return json_array_size(value) == 0;
    json_array_foreach (value, at, part)
        if (!is_empty(part, in_detail))
            return FALSE;
    json_object_foreach ((json_t *)value, key, part)
        if (!in_detail || !is_empty(part, in_detail))
            return FALSE;
    return !json_is_true(value) && json_number_value(value) == 0 && json_string_length(value) == 0;
}

static json_t *refuse(const GfSchema *field, const char *value, GError **error)
{
    g_autofree char *shown = value ? gf_text_clip(value) : NULL;
    gf_refuse(error, "%s%s%s is refused; %s", field->option ? field->option : field->name,
              shown ? " " : "", shown ? shown : "", field->advice ? field->advice : "leave it out");
    return NULL;
}

static json_t *fail_on_type(const GfSchema *field, GError **error)
{
    gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request's %s has a value of the wrong type",
                 field->name);
    return NULL;
}

static json_t *rebuild_one(const GfSchema *field, const json_t *value, GError **error)
{
    if (field->shape == GF_VALUE_TYPE_OBJECT && json_is_null(value))
        return json_object();
    if (field->shape == GF_VALUE_TYPE_OBJECT && json_is_object(value))
        return gf_schema_rebuild(field->fields, value, error);
    if (field->shape == GF_VALUE_TYPE_SWITCH && json_is_boolean(value))
        return json_boolean(json_is_true(value));

    g_autofree char *text = NULL;
    if (field->shape == GF_VALUE_TYPE_TEXT && json_is_string(value))
        text = g_strdup(json_string_value(value));
    else if (field->shape == GF_VALUE_TYPE_NUMBER && json_is_integer(value))
        text = g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (field->shape != GF_VALUE_TYPE_ANY)
        return fail_on_type(field, error);
    if (field->pattern && !gf_matches(field->pattern, text))
        return refuse(field, text, error);
    return json_deep_copy(value);
}

static json_t *rebuild_list(const GfSchema *field, const json_t *value, GError **error)
{
    g_autoptr(json_t) list = json_array(), lone = json_pack("[O]", value);
    if (!json_is_array(value) && !json_is_string(value) && !json_is_null(value))
        return fail_on_type(field, error);
    size_t at;
    const json_t *item;
    json_array_foreach (json_is_string(value) ? lone : value, at, item)
        if (json_array_append_new(list, rebuild_one(field, item, error)) != 0)
            return NULL;
    return g_steal_pointer(&list);
}

static json_t *rebuild_map(const GfSchema *field, const json_t *value, GError **error)
{
    if (!json_is_object(value))
        return fail_on_type(field, error);
    g_autoptr(json_t) map = json_object();
    const char *key;
    const json_t *item;
    json_object_foreach ((json_t *)value, key, item) {
        json_t *rebuilt =
            (field->multitude == GF_MAP ? rebuild_one : rebuild_list)(field, item, error);
        if (json_object_set_new(map, key, rebuilt) != 0)
            return NULL;
    }
    return g_steal_pointer(&map);
}

/* JSON's null stands for a field that is left out. */
static json_t *rebuild_field(const GfSchema *field, const json_t *value, GError **error)
{
    if (json_is_null(value) || field->shape == GF_VALUE_TYPE_DROPPED ||
        (field->shape == GF_VALUE_TYPE_REFUSED && is_empty(value, FALSE)))
        return json_null();
    if (field->shape == GF_VALUE_TYPE_REFUSED || field->shape == GF_VALUE_TYPE_ABSENT)
        return refuse(field, json_string_value(value), error);
    if (field->multitude == GF_ONE)
        return rebuild_one(field, value, error);
    return (field->multitude == GF_LIST ? rebuild_list : rebuild_map)(field, value, error);
}

static gboolean take_field(const GfSchema *fields, const char *key, const json_t *value,
                           json_t *rebuilt, GError **error)
{
    const GfSchema *field = fields;
    while (field->name && g_ascii_strcasecmp(field->name, key) != 0)
        field++;
    if (!field->name) {
        g_autofree char *shown = gf_text_clip(key);
        return is_empty(value, TRUE) ||
               gf_refuse(error,
                         "the option %s is refused, as the guard does not know it to be "
                         "safe; leave it out",
                         shown);
    }
    if (json_object_get(rebuilt, field->name))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request has %s twice; give it once",
                            field->name);
    return json_object_set_new(rebuilt, field->name, rebuild_field(field, value, error)) == 0;
}

json_t *gf_schema_rebuild(const GfSchema *fields, const json_t *object, GError **error)
{
    g_autoptr(json_t) rebuilt = json_object();
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (!take_field(fields, key, value, rebuilt, error))
            return NULL;
    for (const GfSchema *field = fields; field->name; field++)
        if (json_is_null(json_object_get(rebuilt, field->name)))
            json_object_del(rebuilt, field->name);
    return g_steal_pointer(&rebuilt);
}
