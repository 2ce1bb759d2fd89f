#include "ledger/store.h"

#include "base/base.h"
#include "base/text.h"
#include "host/file.h"
#include "ledger/lock.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#define DAEMON_LOCK GF_LEDGER_FOLDER "/daemon.lock"
#define LOCK_SECONDS 5
/* No job has this number. */
#define DAEMON_BYTE 0

G_DEFINE_QUARK(gpufence_store_too_new, gf_store_too_new)

static char *path_of(const char *name)
{
    return g_build_filename(GF_LEDGER_FOLDER, name, NULL);
}

static gboolean fail_on(const char *verb, const char *path, GError **error)
{
    g_set_error(error, G_FILE_ERROR, (gint)g_file_error_from_errno(errno), "cannot %s %s: %s", verb,
                path, g_strerror(errno));
    return FALSE;
}

/* A quote inside a text is escaped, so only a key can match. */
static void cut_before(char *text, const char *field)
{
    g_autofree char *key = g_strconcat(",\"", field, "\":", NULL);
    char *at = strstr(text, key);
    if (at)
        memcpy(at, "}", sizeof "}");
}

gpointer gf_store_read(const GfRecordType *type, const char *name, GError **error)
{
    return gf_store_read_until(type, name, NULL, error);
}

gpointer gf_store_read_until(const GfRecordType *type, const char *name, const char *field,
                             GError **error)
{
    g_autofree char *path = path_of(name), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    if (field)
        cut_before(text, field);
    g_autoptr(json_t) object = json_loads(text, 0, NULL);
    json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format > GF_LEDGER_FORMAT) {
        g_set_error(error, GF_STORE_TOO_NEW, 0,
                    "%s has format %lld, and this gpufence reads up to %d; use a newer one", path,
                    format, GF_LEDGER_FORMAT);
        return NULL;
    }
    gpointer record = gf_record_from_json(type, format < 1 ? NULL : object, error);
    if (!record)
        g_prefix_error(error, "%s is damaged: ", path);
    return record;
}

/* An access list, not ownership: an owner could rewrite the file. Without one it stays root's. */
static void let_read(int file, guint32 uid)
{
    const guint32 none = htole32((guint32)ACL_UNDEFINED_ID);
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } list = {{htole32(POSIX_ACL_XATTR_VERSION)},
              {{htole16(ACL_USER_OBJ), htole16(ACL_READ | ACL_WRITE), none},
               {htole16(ACL_USER), htole16(ACL_READ), htole32(uid)},
               {htole16(ACL_GROUP_OBJ), 0, none},
               {htole16(ACL_MASK), htole16(ACL_READ), none},
               {htole16(ACL_OTHER), 0, none}}};
    (void)fsetxattr(file, "system.posix_acl_access", &list, sizeof list, 0);
}

/* A reader takes an absent key for null, and has a quarter less to parse. */
static void drop_nulls(json_t *value)
{
    size_t at;
    const char *key;
    json_t *part;
    void *next;
    json_array_foreach (value, at, part)
        drop_nulls(part);
    json_object_foreach_safe (value, next, key, part) {
        if (json_is_null(part))
            json_object_del(value, key);
        else
            drop_nulls(part);
    }
}

gboolean gf_store_write(const GfRecordType *type, gconstpointer record, const char *name,
                        gint64 readers, GError **error)
{
    return gf_store_write_marked(type, record, name, readers, 0, error);
}

gboolean gf_store_write_marked(const GfRecordType *type, gconstpointer record, const char *name,
                               gint64 readers, mode_t mark, GError **error)
{
    g_autoptr(json_t) object = json_pack("{s:i}", "format", GF_LEDGER_FORMAT);
    json_object_update_new(object, gf_record_to_json(type, record));
    drop_nulls(object);
    g_autofree char *path = path_of(name);

    /* Nothing is synced: /run does not outlive the kernel. */
    char draft_path[] = GF_LEDGER_FOLDER "/draft-XXXXXX";
    GF_AUTOCLOSE int draft = mkostemp(draft_path, O_CLOEXEC);
    if (draft < 0)
        return fail_on("write", path, error);
    (void)fchmod(draft, mark | (readers == GF_READERS_ALL ? 0644 : 0600));
    if (readers >= 0)
        let_read(draft, (guint32)readers);
    g_autofree char *text = json_dumps(object, JSON_COMPACT);
    /* A short write does not set it. */
    errno = ENOSPC;
    if (text && write(draft, text, strlen(text)) == (ssize_t)strlen(text) &&
        rename(draft_path, path) == 0)
        return TRUE;
    fail_on("write", path, error);
    (void)unlink(draft_path);
    return FALSE;
}

gint64 gf_store_stamp(const char *name)
{
    /* An odd number with mixed bits, so that a change in one part cannot hide one in another. */
    const guint64 spread = 0x9e3779b97f4a7c15;
    g_autofree char *path = path_of(name);
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    const guint64 parts[] = {status.st_ino, (guint64)status.st_size, (guint64)status.st_ctim.tv_sec,
                             (guint64)status.st_ctim.tv_nsec};
    guint64 stamp = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        stamp = (stamp + parts[i]) * spread;
    return (gint64)stamp;
}

void gf_store_remove(const char *name)
{
    g_autofree char *path = path_of(name);
    (void)unlink(path);
}

void gf_store_move(const char *name, const char *new_name)
{
    g_autofree char *path = path_of(name), *new_path = path_of(new_name);
    (void)rename(path, new_path);
}

static GPtrArray *list_unsorted(const char *folder)
{
    GPtrArray *names = gf_strings_new();
    g_autofree char *path = path_of(folder);
    g_autoptr(GPtrArray) files = gf_file_list_unsorted(path);
    GF_FOREACH (const char, name, files)
        if (g_str_has_suffix(name, ".json"))
            g_ptr_array_add(names, g_strconcat(folder, "/", name, NULL));
    return names;
}

GPtrArray *gf_store_list(const char *folder)
{
    GPtrArray *names = list_unsorted(folder);
    g_ptr_array_sort(names, gf_text_compare_naturally);
    return names;
}

void gf_store_prune(const char *folder, guint keep)
{
    g_autoptr(GPtrArray) names = list_unsorted(folder);
    if (names->len <= keep + keep / 10)
        return;
    g_ptr_array_sort(names, gf_text_compare_naturally);
    for (guint i = 0; i < names->len - keep; i++)
        gf_store_remove(names->pdata[i]);
}

static gboolean make_folders(GError **error)
{
    static const char *const folders[] = {"",       "rosters", "jobs", "ended",
                                          "leases", "revoked", "spool"};
    /* No file is open to others for even a moment: whoever could open a lock could hold it. */
    umask(0077);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = path_of(folders[i]);
        if (mkdir(path, 0700) == 0 ? chmod(path, 0755) != 0 : errno != EEXIST)
            return fail_on("make", path, error);
    }
    struct stat status;
    if (lstat(GF_LEDGER_FOLDER, &status) != 0 || status.st_uid != 0 || (status.st_mode & 0022))
        return gf_fail(error, GF_LEDGER_FOLDER " must be a folder that only root can write to");
    return TRUE;
}

static int open_lock(const char *path, GError **error)
{
    if (!make_folders(error))
        return -1;
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        fail_on("open", path, error);
    return lock;
}

static int lock_file(const char *path, guint seconds, GError **error)
{
    GF_AUTOCLOSE int lock = open_lock(path, error);
    if (lock < 0 || gf_lock_within(lock, seconds))
        return gf_steal_descriptor(&lock);
    gf_fail(error, "another process keeps %s", path);
    return -1;
}

int gf_store_lock_node(gboolean waits, GError **error)
{
    return lock_file(GF_NODE_LOCK, waits ? LOCK_SECONDS : 0, error);
}

int gf_store_open_job_locks(GError **error)
{
    return open_lock(GF_JOB_LOCKS, error);
}

int gf_store_lock_job(gint64 job, GError **error)
{
    GF_AUTOCLOSE int lock = gf_store_open_job_locks(error);
    if (lock < 0 || gf_lock_byte(lock, job, LOCK_SECONDS))
        return gf_steal_descriptor(&lock);
    gf_fail(error, "another process keeps the lock of job %" PRId64, job);
    return -1;
}

/* The descriptors stay open, and with them the locks, until the process ends. */
gboolean gf_store_become_daemon(GError **error)
{
    int locks = gf_store_open_job_locks(error);
    if (locks < 0)
        return FALSE;
    /* A hook holds the second for a moment, to see whether anyone has it. */
    return (gf_lock_byte(locks, DAEMON_BYTE, 0) && lock_file(DAEMON_LOCK, 1, NULL) >= 0) ||
           gf_fail(error, "another gpufenced is running");
}

GfDaemonKind gf_store_find_daemon(void)
{
    GF_AUTOCLOSE int locks = open(GF_JOB_LOCKS, O_RDONLY | O_CLOEXEC);
    if (gf_byte_is_locked(locks, DAEMON_BYTE))
        return GF_DAEMON_RUNNING;
    GF_AUTOCLOSE int lock = open(DAEMON_LOCK, O_RDONLY | O_CLOEXEC);
    return lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) != 0 ? GF_DAEMON_OUTDATED : GF_DAEMON_ABSENT;
}
