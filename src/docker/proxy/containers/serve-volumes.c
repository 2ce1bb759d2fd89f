#include "base/text.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/filters.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"

#include <limits.h>
#include <string.h>

#define COMPOSE_PROJECT "Labels/com.docker.compose.project"
/* From this version of the API, a prune leaves named volumes unless it is told otherwise. */
#define SPARING_VERSION 42

/* The engine's name for a volume that the user has or is about to have. */
static char *name_volume(const GfCall *call, const char *name, GError **error)
{
    g_autofree char *known =
        gf_own_check_name(name, error) ? gf_own_volume_name(call, name, error) : NULL;
    if (known && strlen(known) > NAME_MAX) {
        gf_refuse(error, "a volume's name of over %zu characters is refused; choose a shorter one",
                  NAME_MAX - strlen(call->owner->suffix));
        return NULL;
    }
    return g_steal_pointer(&known);
}

gboolean gf_serve_volume_create(GfCall *call, GError **error)
{
    const char *asked = gf_json_text_at(call->body, "Name");
    g_autofree char *chance = g_uuid_string_random();
    g_autofree char *name = asked && *asked
                                ? g_strdup(asked)
                                : g_compute_checksum_for_string(G_CHECKSUM_SHA256, chance, -1);
    g_autofree char *known = name_volume(call, name, error);
    if (!known || !gf_disk_check(call, "a new volume", 0, error))
        return FALSE;
    json_object_set_new(call->body, "Name", json_string(known));
    gf_requester_label(call->who, call->body);
    json_t *volume = gf_call_ask(call, error);
    json_object_set_new(volume, "Name", json_string(name));
    return gf_call_answer(call, GF_HTTP_CREATED, volume);
}

/* The engine makes a named volume that is missing. */
static gboolean claim(const GfCall *call, json_t *mount, GPtrArray *nameless, GError **error)
{
    const char *name = gf_json_text_at(mount, "Source");
    if (g_strcmp0(gf_json_text_at(mount, "Type"), "volume") != 0)
        return TRUE;
    json_t *options = gf_json_part(mount, "VolumeOptions");
    if (!name || !*name) {
        json_object_del(options, "Labels");
        return TRUE;
    }
    /* The engine fills a volume from the image as root, so the user must have no way into it yet.
     */
    json_object_set_new(options, "NoCopy", json_true());
    gf_requester_label(call->who, options);

    g_autofree char *known = name_volume(call, name, error);
    if (gf_is_container_id(known))
        g_ptr_array_add(nameless, g_strdup(known));
    return known && json_object_set_new(mount, "Source", json_string(known)) == 0;
}

gboolean gf_volumes_claim(const GfCall *call, GError **error)
{
    /* The engine never removes a nameless volume with a container that has named it. */
    g_autoptr(GPtrArray) nameless = gf_strings_new();
    size_t at;
    json_t *mount;
    json_array_foreach (gf_json_at(call->body, "HostConfig/Mounts"), at, mount)
        if (!claim(call, mount, nameless, error))
            return FALSE;
    return gf_owner_note_volumes(call->records, nameless, TRUE, error);
}

gboolean gf_volumes_keep_nameless(const GfCall *call, const json_t *container, GError **error)
{
    g_autoptr(GPtrArray) nameless = gf_strings_new();
    gf_container_list_nameless(container, nameless);
    return gf_owner_note_volumes(call->records, nameless, TRUE, error);
}

/* The user's volumes that pass the engine's `filters`, which it takes, by their names for them. */
static json_t *list_volumes(const GfCall *call, json_t *filters, GError **error)
{
    g_autofree char *query = gf_engine_filters(filters);
    g_autoptr(GPtrArray) mounted = gf_own_mounted_nameless(call, error);
    g_autoptr(json_t) list = mounted ? gf_engine_ask(&call->engine, "GET", NULL, error,
                                                     "%s/volumes?%s", call->version, query)
                                     : NULL;
    json_t *own = list ? json_object() : NULL, *volume;
    size_t at;
    json_array_foreach (json_object_get(list, "Volumes"), at, volume) {
        g_autofree char *name = gf_owner_volume_name(call->owner, volume, mounted);
        json_object_set(own, name, volume);
    }
    return own;
}

gboolean gf_serve_volume_list(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), ours = json_object();
    if (!filters)
        return FALSE;
    gf_filters_move(filters, "name", ours);
    g_autoptr(json_t) own = list_volumes(call, g_steal_pointer(&filters), error);
    g_autoptr(json_t) listed = json_array();
    const char *name;
    json_t *volume;
    json_object_foreach (own, name, volume) {
        json_object_set_new(volume, "Name", json_string(name));
        if (gf_filters_match(ours, "name", name))
            json_array_append(listed, volume);
    }
    return own &&
           gf_call_answer(call, GF_HTTP_OK, json_pack("{s:O, s:n}", "Volumes", listed, "Warnings"));
}

gboolean gf_serve_volume_inspect(GfCall *call, G_GNUC_UNUSED GError **error)
{
    json_t *listed = json_object_get(call->owner->volumes, call->subject);
    if (json_is_string(listed))
        json_object_set(call->details, "Name", listed);
    return gf_call_answer(call, GF_HTTP_OK, json_incref(call->details));
}

static gboolean has_mount(const json_t *container, const char *volume)
{
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(container, "Mounts"), at, mount)
        if (g_strcmp0(gf_json_text_at(mount, "Name"), volume) == 0)
            return TRUE;
    return FALSE;
}

json_t *gf_volumes_measure(const GfCall *call, const json_t *containers, GError **error)
{
    g_autoptr(json_t) own = list_volumes(call, json_object(), error);
    json_t *listed = own ? json_array() : NULL, *volume, *container;
    const char *name;
    json_object_foreach (own, name, volume) {
        const char *known = gf_json_text_at(volume, "Name");
        int users = 0;
        size_t at;
        json_array_foreach (containers, at, container)
            users += has_mount(container, known);
        json_object_update_new(volume, json_pack("{s:s, s:{s:I, s:i}}", "Name", name, "UsageData",
                                                 "Size", (json_int_t)gf_disk_of_volume(call, known),
                                                 "RefCount", users));
        json_array_append(listed, volume);
    }
    return listed;
}

/*
 * Compose does not see a project's kept containers, so `down --volumes` has not removed them. They
 * go with the volume, unless another container has it too.
 */
static gboolean release(const GfCall *call, GError **error)
{
    g_autoptr(json_t) containers = gf_own_containers(call, error);
    const char *project = gf_json_text_at(call->details, COMPOSE_PROJECT);
    g_autoptr(GPtrArray) others = gf_strings_new(), kept = g_ptr_array_new();
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container) {
        if (!has_mount(container, call->subject))
            continue;
        if (project && gf_owner_kept_since(call->owner, container) &&
            g_strcmp0(project, gf_json_text_at(container, COMPOSE_PROJECT)) == 0)
            g_ptr_array_add(kept, (gpointer)gf_json_text_at(container, "Id"));
        else
            g_ptr_array_add(others, g_strdup(gf_container_name(container)));
    }
    g_autofree char *names = gf_strings_summarize(others, 5);
    if (others->len > 0)
        return gf_http_fail(error, GF_HTTP_CONFLICT,
                            "remove %s: volume is in use by %s; remove %s first, with docker rm",
                            call->subject, names, others->len > 1 ? "those" : "that");
    GF_FOREACH (const char, id, kept)
        json_decref(gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/containers/%s?v=1", id));
    return containers != NULL;
}

gboolean gf_serve_volume_remove(GfCall *call, GError **error)
{
    json_t *answer = release(call, error) ? gf_call_ask(call, error) : NULL;
    g_autoptr(GPtrArray) removed = gf_strings_new();
    if (answer && json_object_get(call->owner->volumes, call->subject))
        g_ptr_array_add(removed, g_strdup(call->subject));
    gf_owner_note_volumes(call->records, removed, FALSE, NULL);
    return gf_call_answer(call, GF_HTTP_NO_CONTENT, answer);
}

gboolean gf_serve_volume_prune(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), names = json_array();
    if (!filters || !gf_filters_check_prune(filters, "label,label!,all", error))
        return FALSE;
    gboolean takes_named =
        gf_json_at(filters, "all/true") || gf_json_at(filters, "all/1") ||
        (*call->version && gf_text_number_between(call->version, "/v1.", "") < SPARING_VERSION);
    g_autoptr(json_t) unused =
        list_volumes(call, json_pack("{s:{s:b}}", "dangling", "true", TRUE), error);
    g_autoptr(GPtrArray) removed = gf_strings_new();
    json_int_t freed = 0;
    const char *name;
    const json_t *volume;
    json_object_foreach (unused, name, volume) {
        const char *known = gf_json_text_at(volume, "Name");
        if (!(takes_named || gf_is_container_id(name)) ||
            !gf_filters_allow_prune(filters, json_object_get(volume, "Labels"), 0))
            continue;
        gint64 bytes = gf_disk_of_volume(call, known);
        g_autoptr(json_t) answer =
            gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/volumes/%s", known);
        if (answer) {
            freed += bytes;
            json_array_append_new(names, json_string(name));
            g_ptr_array_add(removed, g_strdup(known));
        }
    }
    gf_owner_note_volumes(call->records, removed, FALSE, NULL);
    return unused && gf_call_answer(
                         call, GF_HTTP_OK,
                         json_pack("{s:O, s:I}", "VolumesDeleted", names, "SpaceReclaimed", freed));
}
