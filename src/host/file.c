#include "host/file.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SYSTEM_FILE (16 << 20)

static char *fail_with_errno(GError **error)
{
    if (error)
        g_set_error_literal(error, G_FILE_ERROR, (gint)g_file_error_from_errno(errno),
                            g_strerror(errno));
    return NULL;
}

char *gf_file_read_start(const char *path, gsize limit, gsize *length, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return fail_with_errno(error);
    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[BUFSIZ];
    while (text->len < limit && !feof(file) && !ferror(file))
        g_string_append_len(text, buffer,
                            (gssize)fread(buffer, 1, MIN(sizeof buffer, limit - text->len), file));
    if (ferror(file))
        return fail_with_errno(error);
    if (length)
        *length = text->len;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

char *gf_file_read(const char *path, gsize limit, GError **error)
{
    gsize length;
    g_autofree char *text = gf_file_read_start(path, limit + 1, &length, error);
    if (!text)
        return NULL;
    if (length > limit)
        gf_fail(error, "it is larger than gpufence's limit of %zu MiB", limit >> 20);
    else if (strlen(text) < length)
        gf_fail(error, "it has NUL bytes, so it is binary or UTF-16; save it as UTF-8");
    else if (!strchr(text, '\n') && strcspn(text, "\r") + 1 < length)
        gf_fail(error, "its lines end in CR alone; save it with Unix line ends");
    else
        return g_steal_pointer(&text);
    return NULL;
}

/* Not g_dir_open(), which loads character sets to word a failure that nobody asked for. */
GPtrArray *gf_file_list_unsorted(const char *path)
{
    GPtrArray *names = gf_strings_new();
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *item; (item = readdir(folder));)
        if (!g_str_equal(item->d_name, ".") && !g_str_equal(item->d_name, ".."))
            g_ptr_array_add(names, g_strdup(item->d_name));
    closedir(folder);
    return names;
}

GPtrArray *gf_file_list(const char *path)
{
    GPtrArray *names = gf_file_list_unsorted(path);
    g_ptr_array_sort(names, gf_text_compare_naturally);
    return names;
}

gboolean gf_root_is_live(const char *root)
{
    return *root == '\0';
}

static G_GNUC_PRINTF(2, 0) char *format_path(const char *root, const char *format,
                                             va_list arguments)
{
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    return g_strconcat(root, path, NULL);
}

/* Sets `path` from the calling function's own `root`, `format` and further arguments. */
#define FORMAT_PATH(path)                                                                          \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (path) = format_path(root, format, arguments);                                             \
        va_end(arguments);                                                                         \
    } while (0)

char *gf_root_path(const char *root, const char *format, ...)
{
    char *path;
    FORMAT_PATH(path);
    return path;
}

char *gf_root_read(const char *root, const char *format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path);
    char *text = gf_file_read_start(path, MAX_SYSTEM_FILE, NULL, NULL);
    return text ? g_strstrip(text) : NULL;
}

char *gf_root_link_name(const char *root, const char *format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_path_get_basename(target) : NULL;
}

GPtrArray *gf_root_list(const char *root, const char *format, ...)
{
    g_autofree char *path = NULL;
    FORMAT_PATH(path);
    return gf_file_list(path);
}

gboolean gf_root_exists(const char *root, const char *path)
{
    g_autofree char *full = g_strconcat(root, path, NULL);
    /* Not access(): to that, a device that a cgroup's filter denies does not exist. */
    struct stat status;
    return stat(full, &status) == 0;
}

char *gf_file_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line && *line;) {
        const char *end = strchrnul(line, '\n');
        if (strncmp(line, key, length) == 0 && line[length] == ':') {
            char *value = g_strndup(line + length + 1, (gsize)(end - line) - length - 1);
            return g_strstrip(value);
        }
        line = end + (*end == '\n');
    }
    return NULL;
}

gboolean gf_file_tell_kernel(const char *path, const char *text)
{
    GF_AUTOCLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && write(file, text, strlen(text)) >= 0;
}
