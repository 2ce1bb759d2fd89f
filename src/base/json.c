#include "base/json.h"

#include <string.h>

json_t *gf_json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *gf_json_number(gint64 number)
{
    return number == GF_UNKNOWN ? json_null() : json_integer(number);
}

json_t *gf_json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    GF_FOREACH (const char, text, texts)
        json_array_append_new(array, gf_json_text(text));
    return array;
}

json_t *gf_json_at(const json_t *object, const char *path)
{
    g_autofree char *key = g_strndup(path, strcspn(path, "/"));
    json_t *value = json_object_get(object, key);
    return path[strlen(key)] ? gf_json_at(value, path + strlen(key) + 1) : value;
}

const char *gf_json_text_at(const json_t *object, const char *path)
{
    return json_string_value(gf_json_at(object, path));
}

json_t *gf_json_part(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

const char *gf_json_explain(json_error_t *failure)
{
    if (json_error_code(failure) == json_error_premature_end_of_input)
        return "it is cut short";
    char *quotation = strstr(failure->text, " near '");
    if (quotation)
        *quotation = '\0';
    return failure->text;
}
