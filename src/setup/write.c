/* Puts a plan's files in place. Each is written beside itself, and renamed once all of them are. */
#include "setup/plan.h"

#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define BACKUPS "/etc/gpufence/backups"

/* With a dot, so that no include's * matches it. */
static char *name_stage(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    return g_strdup_printf("%s/.%s.gpufence-new", folder, name);
}

static gboolean put(const char *path, const char *text, int mode, int folder_mode, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, folder_mode) != 0)
        return gf_fail_errno(error, "cannot make %s", folder);
    (void)unlink(path);
    GF_AUTOCLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    ssize_t written = file < 0 ? -1 : 0;
    for (; written >= 0 && *text; text += MAX(written, 0))
        written = write(file, text, strlen(text));
    return (written >= 0 && fsync(file) == 0) || gf_fail_errno(error, "cannot write %s", path);
}

/* Who may read the file stays as it is: its owner, mode, access list and SELinux label. */
static gboolean copy_access(const char *from, const char *to)
{
    static const char *const attributes[] = {"system.posix_acl_access", "security.selinux"};
    struct stat status;
    if (stat(from, &status) != 0)
        return errno == ENOENT;
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        char value[BUFSIZ];
        ssize_t size = getxattr(from, attributes[i], value, sizeof value);
        if (size > 0 && setxattr(to, attributes[i], value, (size_t)size, 0) != 0 &&
            errno != ENOTSUP)
            return FALSE;
    }
    return chown(to, status.st_uid, status.st_gid) == 0 &&
           chmod(to, status.st_mode & ALLPERMS) == 0;
}

static gboolean stage(const GfPlan *plan, const GfDraft *draft, const char *text, GError **error)
{
    g_autofree char *path = name_stage(draft->path);
    int mode = draft->original || draft == plan->record ? 0600 : 0644;
    return !text || (put(path, text, mode, 0755, error) &&
                     (copy_access(draft->path, path) ||
                      gf_fail_errno(error, "cannot keep the owner and mode of %s", draft->path)));
}

static gboolean swap(const GfDraft *draft, const char *text, GError **error)
{
    g_autofree char *path = name_stage(draft->path), *parent = g_path_get_dirname(path);
    if ((text ? rename(path, draft->path) : unlink(draft->path)) != 0)
        return gf_fail_errno(error, "cannot replace %s", draft->path);
    GF_AUTOCLOSE int folder = open(parent, O_RDONLY | O_CLOEXEC);
    (void)fsync(folder);
    return TRUE;
}

static gboolean back_up(const GfPlan *plan, const GfDraft *draft, char **backup, GError **error)
{
    if (!draft->original || draft == plan->record)
        return TRUE;
    if (!*backup) {
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
        *backup = gf_root_path(plan->choice.root, BACKUPS "/%s", stamp);
    }
    g_autofree char *path = g_strconcat(*backup, gf_plan_name(plan, draft), NULL);
    return put(path, draft->original, 0600, 0700, error);
}

static gboolean is_as_read(const GfDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) fresh = gf_drafts_new();
    const GfDraft *now = gf_drafts_open(fresh, draft->path, error);
    return now && (g_strcmp0(now->original, draft->original) == 0 ||
                   gf_fail(error, "%s has just been changed; run setup again", draft->path));
}

static gboolean write_all(const GfPlan *plan, const GPtrArray *drafts, char **backup,
                          GError **error)
{
    GF_FOREACH (const GfDraft, draft, drafts)
        if (!is_as_read(draft, error) || !stage(plan, draft, draft->source->text, error))
            return FALSE;
    GF_FOREACH (const GfDraft, draft, drafts)
        if (!back_up(plan, draft, backup, error))
            return FALSE;
    GF_FOREACH (const GfDraft, draft, drafts) {
        if (swap(draft, draft->source->text, error))
            continue;
        for (guint i = draft_index; i-- > 0;) {
            const GfDraft *done = drafts->pdata[i];
            if (!stage(plan, done, done->original, NULL) || !swap(done, done->original, NULL))
                g_prefix_error(error, "%s is changed, and could not be put back; ", done->path);
        }
        return FALSE;
    }
    return TRUE;
}

static gboolean write_locked(const GfPlan *plan, const GPtrArray *drafts, char **backup,
                             GError **error)
{
    g_autofree char *own = gf_root_path(plan->choice.root, "/etc/gpufence");
    GF_AUTOCLOSE int lock =
        g_mkdir_with_parents(own, 0755) == 0 ? open(own, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0)
        return gf_fail_errno(error, "cannot make %s", own);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return gf_fail(error, "another setup is at work");
    gboolean written = write_all(plan, drafts, backup, error);
    GF_FOREACH (const GfDraft, draft, drafts) {
        g_autofree char *path = name_stage(draft->path);
        (void)unlink(path);
    }
    return written;
}

/* The record comes first and goes last, so that it covers whatever a power cut leaves. */
static GPtrArray *list_to_write(const GfPlan *plan)
{
    GPtrArray *drafts = g_ptr_array_new();
    GF_FOREACH (GfDraft, draft, plan->drafts)
        if (gf_draft_is_changed(draft) && !gf_plan_is_cached(draft) && draft != plan->record)
            g_ptr_array_add(drafts, draft);
    if (plan->record && gf_draft_is_changed(plan->record))
        g_ptr_array_insert(drafts, plan->choice.level == GF_LEVEL_LOOK ? -1 : 0, plan->record);
    return drafts;
}

gboolean gf_plan_write(const GfPlan *plan, char **backup, GError **error)
{
    g_autoptr(GPtrArray) drafts = list_to_write(plan);
    if (drafts->len == 0)
        return TRUE;
    /* Slurm's user and its clients must be able to read what is new. */
    mode_t mask = umask(022);
    sigset_t all, former;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &former);
    gboolean written = write_locked(plan, drafts, backup, error);
    sigprocmask(SIG_SETMASK, &former, NULL);
    umask(mask);
    return written;
}
