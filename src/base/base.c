#include "base/base.h"

#include <errno.h>
#include <unistd.h>

G_DEFINE_QUARK(gpufence_error, gf_error)

gboolean gf_fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(GF_ERROR, 0, format, arguments));
    va_end(arguments);
    return FALSE;
}

gboolean gf_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return gf_fail(error, "%s: %s", text, g_strerror(cause));
}

void gf_close(int *descriptor)
{
    int cause = errno;
    if (*descriptor >= 0)
        close(gf_steal_descriptor(descriptor));
    errno = cause;
}

int gf_steal_descriptor(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

void gf_replace(char **string, char *value)
{
    g_free(*string);
    *string = value;
}

GPtrArray *gf_strings_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

gboolean gf_strings_contain(const GPtrArray *strings, const char *wanted)
{
    GF_FOREACH (const char, string, strings)
        if (g_strcmp0(string, wanted) == 0)
            return TRUE;
    return FALSE;
}

void gf_strings_add_once(GPtrArray *strings, const char *string)
{
    if (!gf_strings_contain(strings, string))
        g_ptr_array_add(strings, g_strdup(string));
}

static GString *join_first(const GPtrArray *strings, guint count, const char *separator)
{
    GString *joined = g_string_new(NULL);
    for (guint i = 0; i < count; i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", (char *)strings->pdata[i]);
    return joined;
}

char *gf_strings_join(const GPtrArray *strings, const char *separator)
{
    return g_string_free(join_first(strings, strings->len, separator), FALSE);
}

char *gf_strings_summarize(const GPtrArray *strings, guint limit)
{
    GString *joined = join_first(strings, MIN(strings->len, limit), ", ");
    if (strings->len > limit)
        g_string_append_printf(joined, " and %u more", strings->len - limit);
    return g_string_free(joined, FALSE);
}

GHashTable *gf_multimap_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
}

gboolean gf_multimap_add(GHashTable *multimap, const char *key, gconstpointer value)
{
    GPtrArray *values = g_hash_table_lookup(multimap, key);
    if (!values) {
        values = g_ptr_array_new();
        g_hash_table_insert(multimap, (gpointer)key, values);
    }
    g_ptr_array_add(values, (gpointer)value);
    return values->len == 1;
}
