#include "docker/records.h"

#include "base/text.h"
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT 1

int gf_records_open(gint64 uid, gid_t group, GError **error)
{
    g_autofree char *path = g_strdup_printf(GF_RECORDS_FOLDER "/%" PRId64, uid);
    GF_AUTOCLOSE int folder =
        g_mkdir_with_parents(path, 0700) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct stat status;
    if (folder < 0 || fstat(folder, &status) != 0 ||
        (((status.st_gid != group && group != GF_RECORDS_SAME_GROUP) ||
          (status.st_mode & ALLPERMS) != 0770) &&
         (fchown(folder, 0, group) != 0 || fchmod(folder, 0770) != 0))) {
        gf_fail_errno(error, "the guard cannot use %s", path);
        return -1;
    }
    return gf_steal_descriptor(&folder);
}

GPtrArray *gf_records_list(void)
{
    GPtrArray *names = gf_file_list(GF_RECORDS_FOLDER);
    for (guint i = names->len; i-- > 0;)
        if (gf_text_number(names->pdata[i]) == GF_UNKNOWN)
            g_ptr_array_remove_index(names, i);
    return names;
}

static char *path_of(int folder, const char *kind, const char *ending)
{
    return g_strdup_printf("/proc/self/fd/%d/%s.%s", folder, kind, ending);
}

json_t *gf_records_read(int folder, const char *kind, GError **error)
{
    g_autofree char *path = path_of(folder, kind, "json"), *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (folder >= 0 && !g_file_get_contents(path, &text, NULL, &failure) &&
        g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return json_object();
    g_autoptr(json_t) file = text ? json_loads(text, 0, NULL) : NULL;
    json_t *items = json_object_get(file, "items");
    if (json_integer_value(json_object_get(file, "format")) == FORMAT && json_is_object(items))
        return json_incref(items);
    gf_fail(error,
            "your %s.json under " GF_RECORDS_FOLDER
            " is damaged, or of a later version of gpufence; tell the administrators",
            kind);
    return NULL;
}

int gf_records_lock(int folder, const char *kind, gboolean waits, GError **error)
{
    g_autofree char *path = path_of(folder, kind, "lock");
    GF_AUTOCLOSE int lock = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (lock >= 0 && TEMP_FAILURE_RETRY(flock(lock, waits ? LOCK_EX : LOCK_EX | LOCK_NB)) == 0)
        return gf_steal_descriptor(&lock);
    gf_fail_errno(error, "cannot take %s.lock under " GF_RECORDS_FOLDER, kind);
    return -1;
}

GfRecordsEdit *gf_records_edit(int folder, const char *kind, gboolean waits, GError **error)
{
    g_autoptr(GfRecordsEdit) edit = g_new0(GfRecordsEdit, 1);
    edit->path = path_of(folder, kind, "json");
    if ((edit->lock = gf_records_lock(folder, kind, waits, error)) < 0)
        return NULL;
    edit->items = gf_records_read(folder, kind, error);
    return edit->items ? g_steal_pointer(&edit) : NULL;
}

gboolean gf_records_save(const GfRecordsEdit *edit, GError **error)
{
    g_autoptr(json_t) file = json_pack("{s:i, s:O}", "format", FORMAT, "items", edit->items);
    g_autofree char *text = json_dumps(file, JSON_COMPACT);
    return g_file_set_contents_full(edit->path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
                                    NULL) ||
           gf_fail(error, "cannot write to " GF_RECORDS_FOLDER
                          ", as when its disk is full; tell the administrators");
}

void gf_records_edit_free(GfRecordsEdit *edit)
{
    if (!edit)
        return;
    json_decref(edit->items);
    g_free(edit->path);
    gf_close(&edit->lock);
    g_free(edit);
}
