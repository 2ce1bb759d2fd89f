#include "base/path.h"

#include <string.h>

gboolean gf_path_is_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

gboolean gf_path_takes_mounts(const char *path)
{
    return gf_path_is_within(path, "/dev/shm") ||
           (path[0] == '/' && path[1] && !gf_path_is_within(path, "/dev") &&
            !gf_path_is_within(path, "/proc") && !gf_path_is_within(path, "/sys"));
}

char *gf_path_clean(const char *path)
{
    /* GLib would keep two slashes at the start. */
    return g_canonicalize_filename(path + strspn(path, "/"), "/");
}
