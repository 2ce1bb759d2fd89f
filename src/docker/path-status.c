#include "docker/path-status.h"

/* Of Go's FileMode. */
#define MODE_FOLDER (1U << 31)
#define MODE_LINK (1U << 27)

json_t *gf_path_status(const char *name, const struct stat *status, const char *link)
{
    mode_t mode = status->st_mode;
    g_autoptr(GDateTime) changed = g_date_time_new_from_unix_utc(status->st_mtime);
    g_autofree char *time = changed ? g_date_time_format_iso8601(changed) : NULL;
    return json_pack("{s:o, s:I, s:I, s:s?, s:o}", "name", gf_json_text(name), "size",
                     (json_int_t)status->st_size, "mode",
                     (json_int_t)((mode & ACCESSPERMS) | (S_ISDIR(mode) ? MODE_FOLDER : 0) |
                                  (S_ISLNK(mode) ? MODE_LINK : 0)),
                     "mtime", time, "linkTarget", gf_json_text(link));
}
