/*
 * `docker export`, and `docker cp` out of a container whose files the engine must not look up by
 * path. For an export it mounts no volume and follows no link, so a copy is picked out of one. A
 * volume is read whole in the same way, through a container that never starts.
 */
#include "base/path.h"
#include "docker/path-status.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/image-transfer.h"
#include "docker/proxy/reply.h"
#include "ledger/user-maps.h"

#include <archive_entry.h>
#include <string.h>

#define MAX_LINKS 16

typedef struct archive_entry Member;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Member, archive_entry_free)

/* The container's files, as the engine sends them. Each folder is followed by all that it holds. */
typedef struct {
    GfCall *call;
    const json_t *volume; /* the mount that is being read; NULL for the container's own files */
    char *reader;         /* the name of the container through which volumes are read */
    GfHttp *answer;
    GfArchive archive;
    Member *member; /* the latest */
    char *path;     /* of that, absolute */
} Export;

static void export_clear(Export *export)
{
    if (export->archive.output)
        gf_archive_clear(&export->archive);
    gf_http_free(export->answer);
    if (export->reader)
        json_decref(gf_engine_ask(&(GfEngine){NULL, export->call->engine.broker, -1}, "DELETE",
                                  NULL, NULL, "/containers/%s?v=1", export->reader));
    g_free(export->reader);
    g_free(export->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

static json_t *mounts_of(const GfCall *call)
{
    return json_object_get(call->details, "Mounts");
}

/* No image has a link at such a path, and no volume is inside another. */
static json_t *place_in_reader(const Export *export, const json_t *volume)
{
    size_t at = 0;
    while (json_array_get(mounts_of(export->call), at) != volume)
        at++;
    return json_sprintf("/%zu-%s", at, export->reader);
}

/* It has no lease, so it cannot start. If it is left behind, the job's end removes it. */
static gboolean make_reader(Export *export, GError **error)
{
    const GfCall *call = export->call;
    g_autofree char *chance = g_uuid_string_random(), *name = g_strconcat("cp_", chance, NULL);
    export->reader = gf_owner_name(call->owner, name);
    json_t *mounts = json_array(), *covered = json_object(), *mount;
    size_t at;
    json_array_foreach (mounts_of(call), at, mount) {
        if (!json_object_get(mount, "Name"))
            continue;
        json_array_append_new(mounts, json_pack("{s:s, s:O, s:o, s:b, s:{s:b}}", "Type", "volume",
                                                "Source", json_object_get(mount, "Name"), "Target",
                                                place_in_reader(export, mount), "ReadOnly", TRUE,
                                                "VolumeOptions", "NoCopy", TRUE));
        /* Else the engine would make and fill the image's volumes anew. */
        json_object_set_new(covered, gf_json_text_at(mount, "Destination"), json_string(""));
    }
    g_autoptr(json_t) request =
        json_pack("{s:O?, s:[s], s:{s:s, s:s, s:b, s:o, s:o}}", "Image",
                  json_object_get(call->details, "Image"), "Cmd", "-", "HostConfig", "Runtime",
                  GF_RUNTIME_NAME, "NetworkMode", "none", "AutoRemove", TRUE, "Mounts", mounts,
                  "Tmpfs", covered);
    gf_requester_label(call->who, request);
    g_autoptr(json_t) created =
        gf_engine_ask(&(GfEngine){NULL, call->engine.broker, -1}, "POST", request, error,
                      "/containers/create?name=%s", export->reader);
    return created != NULL;
}

/* Reads a volume, or for NULL the container's own files, from the start. What is written goes on.
 */
static gboolean export_begin(Export *export, const json_t *volume, GError **error)
{
    GfCall *call = export->call;
    /* The engine keeps the reader locked until then. */
    g_clear_pointer(&export->answer, gf_http_free);
    if (volume && !export->reader && !make_reader(export, error))
        return FALSE;
    g_autoptr(json_t) place = volume ? place_in_reader(export, volume) : NULL;
    g_autofree char *target = volume ? g_strdup_printf("/containers/%s/archive?path=%s",
                                                       export->reader, json_string_value(place))
                                     : g_strdup_printf("/containers/%s/export", call->subject);
    export->volume = volume;
    export->answer = gf_engine_begin(&call->engine, "GET", target, "", NULL, error);
    if (!export->answer || !gf_http_read_head(export->answer, error))
        return FALSE;
    if (gf_http_status(export->answer) >= GF_HTTP_BAD_REQUEST) {
        json_decref(gf_engine_read(export->answer, error));
        return FALSE;
    }
    if (export->archive.output)
        gf_archive_replace_input(&export->archive, gf_image_source_of(export->answer));
    else
        gf_archive_open(&export->archive, gf_image_source_of(export->answer),
                        gf_archive_sink_of(call->client));
    return TRUE;
}

/* Where a name in the engine's archive is in the container. */
static char *locate(const Export *export, const char *name)
{
    g_autofree char *path = export->volume
                                ? g_strconcat(gf_json_text_at(export->volume, "Destination"),
                                              strchrnul(name, '/'), NULL)
                                : g_strdup(name);
    return gf_path_clean(path);
}

static gboolean export_next(Export *export)
{
    if (!(export->member = gf_archive_next(&export->archive)))
        return FALSE;
    gf_replace(&export->path, locate(export, archive_entry_pathname(export->member)));
    return TRUE;
}

/* Whether a volume is mounted over a path of the files that are being read. */
static gboolean is_covered(const Export *export, const char *path)
{
    return gf_copy_find_volume(export->call, path) != export->volume;
}

/* While a container runs, the engine sees its files with the node's ids. */
gboolean gf_serve_export(GfCall *call, GError **error)
{
    g_autoptr(GfUserMap) map = gf_user_maps_find(call->subject);
    if (!map || map->kind != GF_USERS_MAPPED || !map->may_change)
        return gf_call_pass(call, error);
    g_auto(Export) export = {.call = call};
    if (!export_begin(&export, NULL, error))
        return FALSE;
    const GfCaller *caller = call->who->caller;
    gboolean is_sent = gf_reply_begin(call->client, "Content-Type: application/x-tar\r\n");
    while (is_sent && export_next(&export)) {
        Member *member = export.member;
        archive_entry_set_uid(member,
                              gf_user_map_inside(map, caller, GF_UIDS, archive_entry_uid(member)));
        archive_entry_set_gid(member,
                              gf_user_map_inside(map, caller, GF_GIDS, archive_entry_gid(member)));
        archive_entry_set_uname(member, NULL);
        archive_entry_set_gname(member, NULL);
        is_sent = gf_archive_copy(&export.archive, member);
    }
    /* Without the last part, no client takes the archive for whole. */
    call->is_last = !is_sent || !gf_archive_finish(&export.archive, NULL) ||
                    !gf_reply_part(call->client, "", 0);
    return TRUE;
}

/* If the latest member is a link that `path` goes through, the path that it leads to. */
static char *follow(const Export *export, const char *path, gboolean follows_last)
{
    const char *target = archive_entry_symlink(export->member);
    const char *original = archive_entry_hardlink(export->member);
    const char *rest = path + strlen(export->path);
    if (original)
        return locate(export, original);
    if (!target || (!*rest && !follows_last))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(export->path);
    g_autofree char *joined = g_strconcat(*target == '/' ? "" : folder, "/", target, rest, NULL);
    return gf_path_clean(joined);
}

/* Reads as far as the member at `*path`, which each link on the way changes. / has no member. */
static gboolean find(Export *export, char **path, gboolean follows_last, GError **error)
{
    const GfCall *call = export->call;
    for (int links = 0; links <= MAX_LINKS; links++) {
        if (!gf_copy_check_path(call, *path, error) ||
            !export_begin(export, gf_copy_find_volume(call, *path), error))
            return FALSE;
        if (g_str_equal(*path, "/"))
            return export_next(export) || gf_fail(error, "the Docker engine has sent no files");
        char *next = NULL;
        while (!next && export_next(export))
            if (gf_path_is_within(*path, export->path) &&
                !(next = follow(export, *path, follows_last)) && g_str_equal(*path, export->path))
                return TRUE;
        if (!next)
            break;
        gf_replace(path, next);
    }
    return gf_archive_is_whole(&export->archive, error) &&
           gf_http_fail(error, GF_HTTP_NOT_FOUND, "Could not find the file %s in the container",
                        gf_call_parameter(call, "path"));
}

/* Sends the originals of hard links that were left out. `links` has each one's new names. */
static gboolean send_originals(Export *export, GHashTable *links)
{
    if (g_hash_table_size(links) > 0 && !export_begin(export, export->volume, NULL))
        return FALSE;
    while (g_hash_table_size(links) > 0 && export_next(export)) {
        const GPtrArray *names = g_hash_table_lookup(links, export->path);
        if (!names)
            continue;
        GF_FOREACH (const char, name, names) {
            g_autoptr(Member) member = archive_entry_clone(export->member);
            archive_entry_copy_pathname(member, name);
            if (name_index > 0) {
                archive_entry_copy_hardlink(member, names->pdata[0]);
                archive_entry_set_size(member, 0);
            }
            gf_archive_copy(&export->archive, member);
        }
        g_hash_table_remove(links, export->path);
    }
    return g_hash_table_size(links) == 0;
}

/* Sends the latest member, which is at `top`, and all below it, under `name`. / is "". */
static gboolean send_tree(Export *export, const char *top, const char *name)
{
    g_autoptr(GHashTable) links =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    do {
        const char *link = archive_entry_hardlink(export->member);
        g_autofree char *original = link ? locate(export, link) : NULL;
        g_autofree char *renamed = g_strconcat(name, export->path + strlen(top), NULL);
        if (is_covered(export, export->path))
            continue;
        if (original && (!gf_path_is_within(original, top) || is_covered(export, original))) {
            if (!g_hash_table_contains(links, original))
                g_hash_table_insert(links, g_strdup(original), gf_strings_new());
            g_ptr_array_add(g_hash_table_lookup(links, original), g_steal_pointer(&renamed));
            continue;
        }
        archive_entry_copy_pathname(export->member, renamed);
        if (original) {
            gf_replace(&renamed, g_strconcat(name, original + strlen(top), NULL));
            archive_entry_copy_hardlink(export->member, renamed);
        }
        gf_archive_copy(&export->archive, export->member);
    } while (export_next(export) && gf_path_is_within(export->path, top));
    return send_originals(export, links);
}

/* The same, and then each volume that is mounted below. */
static gboolean send_all(Export *export, const char *top, const char *name)
{
    const json_t *first = export->volume, *mount;
    gboolean is_sent = send_tree(export, top, name);
    size_t at;
    json_array_foreach (mounts_of(export->call), at, mount) {
        const char *target = gf_json_text_at(mount, "Destination");
        if (is_sent && mount != first && target && json_object_get(mount, "Name") &&
            gf_path_is_within(target, top))
            is_sent = export_begin(export, mount, NULL) && export_next(export) &&
                      send_tree(export, top, name);
    }
    return is_sent && gf_archive_finish(&export->archive, NULL);
}

gboolean gf_serve_copy_from_export(GfCall *call, GError **error)
{
    const char *asked = gf_call_parameter(call, "path");
    g_autofree char *path = gf_path_clean(asked);
    gboolean is_content = g_str_has_suffix(asked, "/.") || g_str_equal(path, "/");
    g_autofree char *name = is_content ? g_strdup(".") : g_path_get_basename(path);
    g_auto(Export) export = {.call = call};
    if (!find(&export, &path, is_content || g_str_has_suffix(asked, "/"), error))
        return FALSE;

    gboolean is_root = g_str_equal(path, "/");
    struct stat file =
        is_root ? (struct stat){.st_mode = S_IFDIR | 0755} : *archive_entry_stat(export.member);
    g_autofree char *target = is_root ? NULL : follow(&export, path, TRUE);
    gboolean is_head = g_str_equal(gf_http_method(call->client), "HEAD");
    /* The client asks so where a link ends, for -L. */
    if (target && is_head)
        find(&export, &target, TRUE, NULL);
    g_autoptr(json_t) status = gf_path_status(name, &file, target ? target : "");
    call->is_last = !gf_copy_send_head(call, status) ||
                    (!is_head && (!send_all(&export, is_root ? "" : path, name) ||
                                  !gf_reply_part(call->client, "", 0)));
    return TRUE;
}
