#include "ledger/seen-trespassers.h"

#include "base/base.h"
#include "ledger/store.h"

#include <errno.h>
#include <signal.h>

#define FOLDER "gpu-users"

static char *folder_of(const char *device)
{
    g_autofree char *escaped = g_uri_escape_string(device, NULL, FALSE);
    return g_strconcat(FOLDER "/", escaped, NULL);
}

void gf_seen_trespassers_add(const GfEvent *user)
{
    g_autofree char *folder = folder_of(user->gpu);
    g_autofree char *path = g_build_filename(GF_LEDGER_FOLDER, folder, NULL);
    g_autofree char *name =
        g_strdup_printf("%s/%" PRId64 "@%" PRId64 ".json", folder, g_get_real_time(), user->pid);
    (void)g_mkdir_with_parents(path, 0700);
    gf_store_write(&gf_event_type, user, name, GF_READERS_NONE, NULL);
}

void gf_seen_trespassers_expire(gint64 moment)
{
    g_autoptr(GDir) gpus = g_dir_open(GF_LEDGER_FOLDER "/" FOLDER, 0, NULL);
    for (const char *gpu; gpus && (gpu = g_dir_read_name(gpus));) {
        g_autofree char *folder = g_strconcat(FOLDER "/", gpu, NULL);
        g_autoptr(GPtrArray) names = gf_store_list(folder);
        GF_FOREACH (const char, name, names)
            if (g_ascii_strtoll(name + strlen(folder) + 1, NULL, 10) < moment)
                gf_store_remove(name);
    }
}

GPtrArray *gf_seen_trespassers_read(const char *device)
{
    GPtrArray *users = g_ptr_array_new_with_free_func(gf_event_free);
    g_autofree char *folder = folder_of(device);
    g_autoptr(GPtrArray) names = gf_store_list(folder);
    GF_FOREACH (const char, name, names) {
        g_autoptr(GfEvent) user = gf_store_read(&gf_event_type, name, NULL);
        if (user && user->pid > 0 && (kill((pid_t)user->pid, 0) == 0 || errno != ESRCH))
            g_ptr_array_add(users, g_steal_pointer(&user));
    }
    return users;
}
