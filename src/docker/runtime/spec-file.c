#include "docker/runtime/spec-file.h"

/* Within a text, a quotation mark has a backslash before it, so these match keys alone. */
#define LIMIT_KEY "([{,]\\s*\"(?:soft|hard)\")\\s*:\\s*"

static char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

json_t *gf_spec_file_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_autofree char *narrow = replace(LIMIT_KEY "\\d{19,}", text, "\\1:-1");
    json_error_t flaw;
    json_t *spec = json_loads(narrow, 0, &flaw);
    if (!spec)
        gf_fail(error, "the container's options cannot be read: %s", flaw.text);
    return spec;
}

gboolean gf_spec_file_write(const char *path, const json_t *spec, GError **error)
{
    g_autofree char *text = json_dumps(spec, JSON_COMPACT);
    g_autofree char *wide = replace(LIMIT_KEY "-1", text, "\\1:18446744073709551615");
    return g_file_set_contents_full(path, wide, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}
