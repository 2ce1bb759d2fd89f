#include "docker/root/imex.h"

#include "base/text.h"
#include "docker/devices.h"
#include "docker/root/reach.h"
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static gint64 read_major(void)
{
    g_autofree char *text = gf_root_read("", "/proc/devices");
    g_autoptr(GPtrArray) words = gf_text_words(text, " \n");
    GF_FOREACH (const char, word, words)
        if (word_index > 0 && g_str_equal(word, "nvidia-caps-imex-channels"))
            return gf_text_number(words->pdata[word_index - 1]);
    return GF_UNKNOWN;
}

/*
 * A user can put any numbers at that path, on a file system of their own. But that is nodev, so
 * only an open() that gets as far as the driver proves the channel theirs.
 */
static gboolean take_channel(GfCaller *caller, int root, const char *name, gint64 imex_major)
{
    g_autofree char *path = g_build_filename(GF_IMEX_FOLDER, name, NULL);
    GF_AUTOCLOSE int file = gf_reach_open(root, path);
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISCHR(status.st_mode) ||
        major(status.st_rdev) != imex_major)
        return FALSE;
    g_autofree char *same = g_strdup_printf("/proc/self/fd/%d", file);
    GF_AUTOCLOSE int opened = open(same, O_RDONLY | O_CLOEXEC);
    if (opened < 0 && errno != ENXIO)
        return FALSE;
    caller->imex_device = g_strdup_printf("%u:%u", major(status.st_rdev), minor(status.st_rdev));
    return TRUE;
}

void gf_imex_find_channel(GfCaller *caller, int root)
{
    gint64 imex_major = read_major();
    if (imex_major == GF_UNKNOWN)
        return;
    gf_reach_as_user(caller);
    GF_AUTOCLOSE int folder = gf_reach_open(root, GF_IMEX_FOLDER);
    g_autoptr(GPtrArray) names = gf_root_list("", "/proc/self/fd/%d", folder);
    GF_FOREACH (const char, name, names)
        if (take_channel(caller, root, name, imex_major))
            break;
    gf_reach_as_root();
}
