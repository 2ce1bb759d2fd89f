/*
 * `docker cp`. The engine copies as root, and most releases can be led onto the node's own files by
 * a link that is swapped meanwhile. So it copies only where the user has nothing to swap: in a
 * container that is not running, has no volume and whose files are frozen, and inwards only before
 * its first start.
 */
#include "base/path.h"
#include "docker/channel.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"
#include "docker/proxy/show.h"
#include "ledger/user-maps.h"

#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>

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

/* At a mount's target the copy would find an empty folder, and not say so. */
gboolean gf_copy_check_path(const GfCall *call, const char *path, GError **error)
{
    g_autoptr(json_t) details = json_deep_copy(call->details);
    gf_show_container(details);
    const json_t *mount = find_nearest_mount(details, path);
    const char *target = gf_json_text_at(mount, "Destination");
    const char *volume = gf_json_text_at(mount, "Name");
    if (g_strcmp0(gf_json_text_at(mount, "Type"), "bind") == 0)
        return gf_refuse(error,
                         "docker cp is refused for %s while the container is not running; use cp "
                         "on %s%s",
                         path, gf_json_text_at(mount, "Source"), path + strlen(target));
    g_autofree char *name = volume ? gf_owner_hide(call->owner, volume) : NULL;
    return !name || gf_refuse(error,
                              "docker cp is refused for %s while the container is not running; "
                              "copy from a running one that has -v %s:%s",
                              path, name, target);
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

/* The engine would run the container's own xz, as root. */
static gboolean is_compressed(const GString *start)
{
    static const char *const marks[] = {"BZh", "\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_str_has_prefix(start->str, marks[i]))
            return TRUE;
    return start->len > 1 && g_str_has_prefix(start->str + 1, "\x2a\x4d\x18");
}

static GString *read_start(GfHttp *client, GError **error)
{
    enum {
        LONGEST_MARK = 10
    };
    g_autoptr(GString) start = g_string_new(NULL);
    const GString *part;
    do {
        if (!(part = gf_http_read_part(client, error)))
            return NULL;
        g_string_append_len(start, part->str, (gssize)part->len);
    } while (part->len > 0 && start->len < LONGEST_MARK);
    if (!is_compressed(start))
        return g_steal_pointer(&start);
    gf_refuse(error, "a compressed archive is refused; send a plain tar file");
    return NULL;
}

static void upload(GfHttp *client, const GString *part, int engine)
{
    for (; part; part = gf_http_read_part(client, NULL))
        if (!gf_http_send_chunk(engine, part->str, part->len) || part->len == 0)
            return;
    shutdown(engine, SHUT_WR);
}

/*
 * While `*lock` is open, the runtime does not start the container. Nor does it start a kept one.
 * Returns what the engine says of the container by then.
 */
static json_t *hold_still(const GfCall *call, int *lock, GError **error)
{
    if (gf_owner_kept_since(call->owner, call->details))
        return json_incref(call->details);
    json_decref(gf_channel_ask(call->engine.clerk, "lock",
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
    g_autoptr(GString) start = read_start(call->client, error);
    if (!start)
        return FALSE;

    call->engine.watched = -1;
    json_object_del(call->query, "copyUIDGID");
    g_autoptr(GfHttp) answer = gf_call_begin(
        call, "Content-Type: application/x-tar\r\nTransfer-Encoding: chunked\r\n", error);
    if (answer)
        upload(call->client, start, gf_http_socket(answer));
    return gf_call_relay(call, answer, error);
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
