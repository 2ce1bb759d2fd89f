#include "docker/runtime/owners.h"

#include <fcntl.h>
#include <unistd.h>

/* Each level holds three descriptors. */
#define MAX_DEPTH 256

typedef struct {
    GfOwnerRule rule;
    gconstpointer data;
} Walk;

static void visit(const Walk *walk, int judged, int changed, const char *name, int depth)
{
    struct stat status;
    if (fstatat(judged, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (S_ISDIR(status.st_mode) && depth < MAX_DEPTH) {
        GF_AUTOCLOSE int from = openat(judged, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        GF_AUTOCLOSE int to = openat(changed, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", from);
        g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
        for (const char *each; listing && (each = g_dir_read_name(listing));)
            visit(walk, from, to, each, depth + 1);
    }
    if (walk->rule(&status, walk->data))
        (void)!fchownat(changed, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW);
}

void gf_owners_change(int judged, int changed, GfOwnerRule rule, gconstpointer data)
{
    visit(&(Walk){rule, data}, judged, changed, ".", 0);
}
