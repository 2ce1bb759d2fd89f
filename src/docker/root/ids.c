#include "docker/root/ids.h"

#include "base/text.h"
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Above what SSSD, FreeIPA, systemd and useradd give to accounts. */
#define DEFAULT_FIRST G_GINT64_CONSTANT(0x80000000)

#define CHECK_LASTS (24L * 60 * 60)
/* Far, so that a user whose own block is taken does not take that of the next uid. */
#define STRIDE 7919
/* The ids that images use most are asked for one by one, and of the others, one in so many. */
#define COMMON_IDS 128
#define FIRST_USERS 1000
#define SAMPLE 1024

static gint64 first_of(const GfGuardSettings *settings)
{
    return settings->first_id == GF_UNKNOWN ? DEFAULT_FIRST : settings->first_id;
}

static gint64 last_of(const GfGuardSettings *settings)
{
    return settings->last_id == GF_UNKNOWN ? GF_IDS_HIGHEST : settings->last_id;
}

gboolean gf_ids_are_reserved(const GfGuardSettings *settings, gint64 id)
{
    return id >= first_of(settings) && id <= last_of(settings);
}

static gboolean overlaps(const GfGuardSettings *settings, gint64 start, gint64 count)
{
    return (start <= last_of(settings) && count > first_of(settings) - start) ||
           (start < GF_IDS_OWNERS + GF_IDS_BLOCK && count > GF_IDS_OWNERS - start);
}

/* Each of these returns an id that is not free, or GF_UNKNOWN. */
static gint64 find_listed(const GfGuardSettings *settings)
{
    gint64 found = GF_UNKNOWN;
    setpwent();
    for (const struct passwd *user; found == GF_UNKNOWN && (user = getpwent());) {
        if (overlaps(settings, user->pw_uid, 1))
            found = user->pw_uid;
        else if (overlaps(settings, user->pw_gid, 1))
            found = user->pw_gid;
    }
    endpwent();
    setgrent();
    for (const struct group *group; found == GF_UNKNOWN && (group = getgrent());)
        if (overlaps(settings, group->gr_gid, 1))
            found = group->gr_gid;
    endgrent();
    return found;
}

static gboolean is_known(gint64 id)
{
    return getpwuid((uid_t)id) || getgrgid((gid_t)id);
}

/* Most directories do not list their accounts, and to ask one for a whole block takes minutes. */
static gint64 find_unlisted(gint64 first)
{
    for (gint64 id = 0; id < GF_IDS_BLOCK; id++) {
        gboolean is_asked = id < COMMON_IDS || labs(id - FIRST_USERS) <= 2 || id % SAMPLE == 0 ||
                            id >= GF_IDS_MAPPED - 3;
        if (is_asked && is_known(first + id))
            return first + id;
    }
    return is_known(gf_ids_owner(first)) ? gf_ids_owner(first) : GF_UNKNOWN;
}

static gboolean lends_ids(const GfGuardSettings *settings, const char *path)
{
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (const char, line, lines) {
        g_autoptr(GPtrArray) fields = gf_text_words(line, ":");
        if (*line == '#' || fields->len < 3)
            continue;
        gint64 start = g_ascii_strtoll(fields->pdata[1], NULL, 0);
        if (start >= 0 && overlaps(settings, start, g_ascii_strtoll(fields->pdata[2], NULL, 0)))
            return TRUE;
    }
    return FALSE;
}

/* FreeIPA lends its subordinate ids from the default range, and cannot be asked for them all. */
static gboolean has_subid_service(void)
{
    g_autofree char *text = gf_root_read("", "/etc/nsswitch.conf");
    return text && g_regex_match_simple("^\\s*subid:\\h*+(?!files)\\w", text,
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static gboolean check(const GfGuardSettings *settings, gint64 uid, gint64 first, GError **error)
{
    gint64 taken = find_listed(settings);
    if (taken != GF_UNKNOWN || (taken = find_unlisted(first)) != GF_UNKNOWN)
        return gf_fail(error, "an account or a group has the reserved id %" PRId64, taken);
    /* A directory that is down knows no id at all. */
    if (!getpwuid((uid_t)uid))
        return gf_fail(error, "the name service does not know you");
    if (lends_ids(settings, "/etc/subuid") || lends_ids(settings, "/etc/subgid"))
        return gf_fail(error, "/etc/subuid or /etc/subgid has reserved ids");
    return settings->first_id != GF_UNKNOWN || !has_subid_service() ||
           gf_fail(error, "the name service lends subordinate ids, and [docker] id_range is unset");
}

/* A block's link is touched at each check that it passes. */
static gboolean is_checked(const char *link)
{
    static const char *const sources[] = {"/etc/passwd", "/etc/group", "/etc/subuid", "/etc/subgid",
                                          "/etc/nsswitch.conf"};
    struct stat claim, source;
    if (lstat(link, &claim) != 0 || labs(time(NULL) - claim.st_mtime) > CHECK_LASTS)
        return FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (stat(sources[i], &source) == 0 && source.st_ctime >= claim.st_mtime)
            return FALSE;
    return TRUE;
}

/* The uid chooses the block, so that a user has the same one on each node. */
gint64 gf_ids_claim(const GfGuardSettings *settings, gint64 uid, GError **error)
{
    gint64 blocks = (last_of(settings) + 1 - first_of(settings)) / GF_IDS_BLOCK;
    g_autofree char *user = g_strdup_printf("%" PRId64, uid);
    for (gint64 attempt = 0; attempt < blocks; attempt++) {
        gint64 first = first_of(settings) + (uid + attempt * STRIDE) % blocks * GF_IDS_BLOCK;
        g_autofree char *link = g_strdup_printf(GF_IDS_FOLDER "/%" PRId64, first);
        g_autofree char *holder = g_file_read_link(link, NULL);
        if (first == GF_IDS_OWNERS || (holder && !g_str_equal(holder, user)))
            continue;
        if (holder && is_checked(link))
            return first;
        if (!check(settings, uid, first, error))
            return GF_UNKNOWN;
        if (!holder &&
            (g_mkdir_with_parents(GF_IDS_FOLDER, 0755) != 0 || symlink(user, link) != 0) &&
            errno != EEXIST) {
            gf_fail_errno(error, "cannot write to " GF_IDS_FOLDER);
            return GF_UNKNOWN;
        }
        /* Another start may have come first. */
        gf_replace(&holder, g_file_read_link(link, NULL));
        if (g_strcmp0(holder, user) != 0)
            continue;
        (void)utimensat(AT_FDCWD, link, NULL, AT_SYMLINK_NOFOLLOW);
        return first;
    }
    gf_fail(error, "other users have all of [docker] id_range");
    return GF_UNKNOWN;
}
