#include "conf/slurm/copied-link.h"

#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_LINKS 40

/* A link counts even if it leads nowhere, as it may be followed in turn; but not `link` itself. */
static gboolean is_other_entry(const char *path, const char *link)
{
    struct stat entry, own;
    return lstat(path, &entry) == 0 && lstat(link, &own) == 0 &&
           (entry.st_dev != own.st_dev || entry.st_ino != own.st_ino);
}

static char *find_copy(const char *link, const char *target)
{
    g_autofree char *beside = g_path_get_dirname(link), *above = g_strdup(beside);
    for (; g_path_is_absolute(target) && strlen(above) > 1;
         gf_replace(&above, g_path_get_dirname(above))) {
        g_autofree char *path = g_build_filename(above, target, NULL);
        if (is_other_entry(path, link))
            return g_steal_pointer(&path);
    }
    for (const char *tail = strchr(target, '/'); tail && tail[1]; tail = strchr(tail + 1, '/')) {
        g_autofree char *path = g_build_filename(beside, tail, NULL);
        if (is_other_entry(path, link))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* Replaces the first link that has a copy. NULL if there is none. */
static char *replace_link(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *link = g_strndup(path, (gsize)(end - path));
        g_autofree char *target = g_file_read_link(link, NULL);
        if (!target || (!g_path_is_absolute(target) && g_file_test(link, G_FILE_TEST_EXISTS)))
            continue;
        /* A folder that is there may be any that leads to the copies, such as /home. */
        g_autofree char *copy =
            g_file_test(link, G_FILE_TEST_IS_DIR) ? NULL : find_copy(link, target);
        if (copy)
            return g_strconcat(copy, end, NULL);
    }
    return NULL;
}

char *gf_copied_link_follow(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *followed =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
    for (guint links = 0; links < MAX_LINKS; links++) {
        char *next = replace_link(followed);
        if (!next)
            return links > 0 ? g_steal_pointer(&followed) : g_strdup(path);
        gf_replace(&followed, next);
    }
    return g_strdup(path);
}

char *gf_copied_link_lost_target(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *link = g_strndup(path, (gsize)(end - path));
        if (!g_file_test(link, G_FILE_TEST_EXISTS))
            return g_file_read_link(link, NULL);
    }
    return NULL;
}
