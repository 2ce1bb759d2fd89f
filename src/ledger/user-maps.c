#include "ledger/user-maps.h"

#include "ledger/store.h"

#include <string.h>
#include <sys/stat.h>

#define FOLDER "user-maps"

static char *name_of(const char *container)
{
    return g_strconcat(FOLDER "/", container, ".json", NULL);
}

GfUserMap *gf_user_maps_find(const char *container)
{
    if (!gf_is_container_id(container))
        return NULL;
    g_autofree char *name = name_of(container);
    return gf_store_read(&gf_user_map_type, name, NULL);
}

gboolean gf_user_maps_store(const char *container, const GfUserMap *map, GError **error)
{
    g_autofree char *name = name_of(container);
    (void)mkdir(GF_LEDGER_FOLDER "/" FOLDER, 0711);
    /* Whatever the umask: to the guard, a map that it cannot read is one that is not there. */
    if (chmod(GF_LEDGER_FOLDER "/" FOLDER, 0711) != 0)
        return gf_fail_errno(error, "cannot use " GF_LEDGER_FOLDER "/" FOLDER);
    return gf_store_write(&gf_user_map_type, map, name, GF_READERS_ALL, error);
}

void gf_user_maps_remove(const char *container)
{
    g_autofree char *name = name_of(container);
    gf_store_remove(name);
}

GPtrArray *gf_user_maps_list(void)
{
    GPtrArray *containers = gf_strings_new();
    g_autoptr(GPtrArray) names = gf_store_list(FOLDER);
    GF_FOREACH (const char, name, names)
        g_ptr_array_add(containers, g_strndup(name + strlen(FOLDER "/"), GF_CONTAINER_ID_LENGTH));
    return containers;
}

gboolean gf_user_maps_may_change(const char *container)
{
    g_autoptr(GfUserMap) map = gf_user_maps_find(container);
    return map && map->may_change;
}
