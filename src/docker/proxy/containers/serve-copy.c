/*
 * `docker cp`. The engine copies as root, and most releases can be led onto the node's own files by
 * a link that is swapped meanwhile. So it copies only where the user has nothing to swap: in a
 * container that is not running, has no volume and whose files are frozen, and inwards only before
 * its first start.
 */
#include "base/path.h"
#include "docker/channel.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/image-records.h"
#include "docker/proxy/images/image-transfer.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"
#include "docker/proxy/show.h"
#include "ledger/user-maps.h"

#include <archive_entry.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>

#define DISK_BLOCK 4096

static gboolean is_running(const json_t *details)
{
    return json_is_true(gf_json_at(details, "State/Running"));
}

static const json_t *find_nearest_mount(const json_t *details, const char *path)
{
    size_t at, longest = 0;
    const json_t *mount, *nearest = NULL;
    json_array_foreach (json_object_get(details, "Mounts"), at, mount) {
        const char *given = gf_json_text_at(mount, "Destination");
        g_autofree char *target = gf_path_clean(given ? given : "");
        if (given && gf_path_is_within(path, target) && strlen(target) > longest) {
            nearest = mount;
            longest = strlen(target);
        }
    }
    return nearest;
}

const json_t *gf_copy_find_volume(const GfCall *call, const char *path)
{
    const json_t *mount = find_nearest_mount(call->details, path);
    return json_object_get(mount, "Name") ? mount : NULL;
}

/* At a bind's target the copy would find an empty folder, and not say so. */
gboolean gf_copy_check_path(const GfCall *call, const char *path, GError **error)
{
    g_autoptr(json_t) details = json_deep_copy(call->details);
    gf_show_container(details);
    const json_t *mount = find_nearest_mount(details, path);
    return g_strcmp0(gf_json_text_at(mount, "Type"), "bind") != 0 ||
           gf_refuse(error,
                     "docker cp is refused for %s while the container is not running; use cp "
                     "on %s%s",
                     path, gf_json_text_at(mount, "Source"),
                     path + strlen(gf_json_text_at(mount, "Destination")));
}

static gboolean has_volume(const json_t *details)
{
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(details, "Mounts"), at, mount)
        if (g_strcmp0(gf_json_text_at(mount, "Type"), "tmpfs") != 0)
            return TRUE;
    return FALSE;
}

typedef struct {
    int engine;
    gboolean has_begun, is_closed;
} Upload;

/* The engine goes by an archive's first bytes, and would run the container's own xz, as root. */
static gboolean send_to_engine(gpointer data, const char *part, gsize length)
{
    static const char xz[] = "\3757zXZ";
    Upload *upload = data;
    if (!upload->has_begun && length >= strlen(xz) && memcmp(part, xz, strlen(xz)) == 0)
        return FALSE;
    upload->has_begun = TRUE;
    upload->is_closed |= length > 0 && !gf_http_send_chunk(upload->engine, part, length);
    return !upload->is_closed;
}

/* The archive is written anew, so the engine sees no member that has not been counted. */
static gboolean upload_within(GfHttp *client, Upload *upload, gint64 room, GError **error)
{
    g_auto(GfArchive) archive;
    gf_archive_open(&archive, gf_image_source_of(client), (GfByteSink){send_to_engine, upload});
    for (struct archive_entry *entry; (entry = gf_archive_next(&archive));) {
        if ((room -= CLAMP(archive_entry_size(entry), 0, room) + DISK_BLOCK) < 0)
            return gf_refuse(error, "docker cp is refused, as the files would take you over your "
                                    "limit in Docker on this node; mount them with -v");
        gf_archive_copy(&archive, entry);
    }
    if (!gf_archive_finish(&archive, NULL))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST,
                            "docker cp needs a whole tar file; make it again");
    /* A tar file may have padding after its end. */
    for (const GString *rest; (rest = gf_http_read_part(client, NULL)) && rest->len > 0;)
        continue;
    return TRUE;
}

/*
 * While `*lock` is open, the runtime does not start the container. Nor does it start a kept one.
 * Returns what the engine says of the container by then.
 */
static json_t *hold_still(const GfCall *call, int *lock, GError **error)
{
    if (gf_owner_kept_since(call->owner, call->details))
        return json_incref(call->details);
    json_decref(gf_channel_ask(call->engine.broker, "lock",
                               json_pack("{s:s}", "container", call->subject), lock, error));
    if (*lock < 0 ||
        (flock(*lock, LOCK_EX) != 0 && !gf_fail_errno(error, "cannot lock the container")))
        return NULL;
    return gf_own_container(call, call->subject, error);
}

static gboolean have_engine_copy_in(GfCall *call, const json_t *details, GError **error)
{
    if (!gf_matches("0001-.*", gf_json_text_at(details, "State/StartedAt")))
        return gf_refuse(error,
                         "docker cp into a container that has stopped is refused; start it first");
    /* One at a time, so that no two have the same room. */
    GF_AUTOCLOSE int turn = gf_records_lock(call->records, GF_IMAGE_LOADS, TRUE, error);
    gint64 room = turn >= 0 ? gf_disk_room(call, "docker cp", error) : GF_UNKNOWN;
    if (room == GF_UNKNOWN)
        return FALSE;

    call->engine.watched = -1;
    json_object_del(call->query, "copyUIDGID");
    g_autoptr(GfHttp) answer = gf_call_begin(
        call, "Content-Type: application/x-tar\r\nTransfer-Encoding: chunked\r\n", error);
    if (!answer)
        return FALSE;
    Upload upload = {.engine = gf_http_socket(answer)};
    g_autoptr(GError) failure = NULL;
    if (upload_within(call->client, &upload, room, &failure))
        gf_http_send_chunk(upload.engine, "", 0);
    /* An engine that has stopped reading says why. */
    if (!failure || upload.is_closed)
        return gf_call_relay(call, answer, error);
    /* The locks are held until the engine has stopped writing. */
    shutdown(upload.engine, SHUT_WR);
    gf_http_read_head(answer, NULL);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

gboolean gf_serve_copy(GfCall *call, GError **error)
{
    if (!gf_call_parameter(call, "path"))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request has no path");
    if (json_is_true(gf_json_at(call->details, "State/Paused")))
        return gf_refuse(error, "docker cp is refused for a paused container; unpause it first");
    if (is_running(call->details))
        return gf_serve_copy_as_user(call, error);
    gboolean inwards = g_str_equal(gf_http_method(call->client), "PUT");
    g_autofree char *path = gf_path_clean(gf_call_parameter(call, "path"));
    if (inwards && has_volume(call->details))
        return gf_refuse(error, "docker cp is refused for a container with a volume that is not "
                                "running; start it first");
    GF_AUTOCLOSE int lock = -1;
    g_autoptr(json_t) details =
        gf_copy_check_path(call, path, error) ? hold_still(call, &lock, error) : NULL;
    if (!details)
        return FALSE;
    if (is_running(details))
        return gf_http_fail(error, GF_HTTP_CONFLICT, "the container has just started; try again");
    if (inwards)
        return have_engine_copy_in(call, details, error);
    return has_volume(details) || gf_user_maps_may_change(call->subject)
               ? gf_serve_copy_from_export(call, error)
               : gf_call_pass(call, error);
}
