#include "docker/runtime/users.h"

#include "docker/root/ids.h"
#include "docker/root/userns.h"
#include "docker/runtime/owners.h"
#include "docker/runtime/seal.h"
#include "ledger/user-maps.h"

#include <fcntl.h>

void gf_users_init(GfUsers *users, const GfCaller *caller)
{
    *users = (GfUsers){.identity = {caller, NULL, -1}};
}

void gf_users_clear(GfUsers *users)
{
    g_free(users->rootfs);
    gf_user_map_free(users->map);
    gf_close(&users->identity.namespace);
    gf_layers_free(users->layers);
    g_free(users->note);
}

static gboolean is_set_apart(gint64 id)
{
    return id == GF_ID_NOBODYS || id == GF_ID_NODE_ROOTS;
}

/* A failure here is a reason to run as the caller. Returns the layers' namespace, or -1. */
static int open_namespaces(GfUsers *users, const GfCaller *caller, const GfGuardSettings *settings,
                           GError **doubt)
{
    GfUserMap *map = users->map;
    if (caller->uid == 0 || caller->gid == 0)
        gf_fail(doubt, "your user or group is root");
    else if (is_set_apart(map->uid) || is_set_apart(map->gid))
        gf_fail(doubt, "the ids %d and %d are set apart", GF_ID_NOBODYS, GF_ID_NODE_ROOTS);
    else if ((map->first = gf_ids_claim(settings, caller->uid, doubt)) != GF_UNKNOWN &&
             (users->identity.namespace = gf_userns_open(map, caller, doubt)) >= 0)
        return gf_userns_open_for_layers(map, caller, doubt);
    return -1;
}

static gboolean fall_back(GfUsers *users, const GError *doubt, gboolean is_first, GError **error)
{
    users->map->kind = GF_USERS_FALLBACK;
    gf_close(&users->identity.namespace);
    users->note = g_strconcat("this container runs as you, and not as its image's user, as ",
                              doubt->message, NULL);
    if (!gf_seal_for_caller(users->rootfs, error))
        return FALSE;
    if (is_first)
        gf_seal_add_account(users->rootfs, users->identity.caller);
    return TRUE;
}

gboolean gf_users_prepare(GfUsers *users, const GfLease *lease, const GfGuardSettings *settings,
                          const json_t *spec, GError **error)
{
    g_autoptr(GfUserMap) former = gf_user_maps_find(lease->container);
    if (former && former->may_change)
        return gf_fail(error, GF_USERS_NOT_FROZEN);
    GfUserMap *map = gf_record_new(&gf_user_map_type);
    users->identity.map = users->map = map;
    map->kind = lease->as_image_user ? GF_USERS_MAPPED : GF_USERS_CALLER;
    map->uid = json_integer_value(gf_json_at(spec, "process/user/uid"));
    map->gid = json_integer_value(gf_json_at(spec, "process/user/gid"));
    map->rootfs = g_strdup(users->rootfs);

    g_autoptr(GError) doubt = NULL;
    if (json_string_length(gf_json_at(spec, "linux/mountLabel")) > 0)
        gf_fail(&doubt, "the engine labels containers for SELinux");
    else
        users->layers = gf_layers_find(users->rootfs, &doubt);
    if (users->layers && users->layers->is_used && !gf_layers_mount(users->layers, -1, error))
        return FALSE;
    if (!lease->as_image_user)
        return gf_seal_for_caller(users->rootfs, error);

    /* What it wrote then has the caller's own ids on disk. */
    gboolean has_fallen_back = former && former->kind == GF_USERS_FALLBACK;
    if (!doubt && has_fallen_back)
        gf_fail(&doubt, "it did at an earlier start");
    GF_AUTOCLOSE int for_layers =
        doubt ? -1 : open_namespaces(users, lease->caller, settings, &doubt);
    if (!doubt) {
        if (!gf_seal_for_map(users->rootfs, error))
            return FALSE;
        if (gf_layers_mount(users->layers, for_layers, &doubt))
            return TRUE;
        if (!gf_layers_mount(users->layers, -1, error))
            return FALSE;
    }
    return fall_back(users, doubt, !has_fallen_back, error);
}

static gboolean is_node_roots(struct stat *status, gconstpointer data)
{
    const struct stat *root = data;
    gboolean is_roots = status->st_uid == GF_ID_NODE_ROOTS;
    status->st_uid = root->st_uid;
    status->st_gid = status->st_gid == GF_ID_NODE_ROOTS ? root->st_gid : (gid_t)-1;
    return is_roots;
}

/* The runtime and NVIDIA's toolkit have made folders, such as /root/.cache for a mount. */
void gf_users_give_files(const GfUsers *users)
{
    if (users->identity.namespace < 0)
        return;
    const GfCaller *caller = users->identity.caller;
    GF_AUTOCLOSE int upper = gf_layers_open_upper(users->layers);
    GF_AUTOCLOSE int files = open(users->rootfs, O_DIRECTORY | O_CLOEXEC);
    struct stat root = {.st_uid = (uid_t)gf_user_map_outside(users->map, caller, GF_UIDS, 0),
                        .st_gid = (gid_t)gf_user_map_outside(users->map, caller, GF_GIDS, 0)};
    gf_owners_change(upper, files, is_node_roots, &root);
}

gboolean gf_users_finish(const GfUsers *users, const char *container, GError **error)
{
    GfUserMap *map = users->map;
    map->may_change = users->layers != NULL;
    struct stat status;
    if (stat(users->rootfs, &status) != 0 ||
        (map->may_change && !gf_layers_forbid_links(users->rootfs)))
        return gf_fail_errno(error, "cannot guard the container's files");
    map->device = (gint64)status.st_dev;
    return gf_user_maps_store(container, map, error);
}

/* The user may have passed a descriptor out, with which to swap links under the engine or runc. */
void gf_users_end(const char *container)
{
    g_autoptr(GfUserMap) map = gf_user_maps_find(container);
    if (!map || !map->may_change || !gf_layers_freeze(map->rootfs, (dev_t)map->device))
        return;
    /* The engine may keep this mount, as Docker 26 does after an export, and writes there at the
     * next. */
    g_autoptr(GfLayers) layers = gf_layers_find(map->rootfs, NULL);
    if (layers)
        gf_layers_mount(layers, -1, NULL);
    map->may_change = FALSE;
    /* If /run is full: without a map, its files count as frozen too. */
    if (!gf_user_maps_store(container, map, NULL))
        gf_user_maps_remove(container);
}
