/* `docker rmi` and `docker image prune`. They tell nothing of whether another user has the image.
 */
#include "docker/disk-limit.h"
#include "docker/proxy/filters.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/image-records.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"

#include <string.h>

typedef struct {
    const GfCall *call;
    GfRecordsEdit *edit;
    json_t *containers; /* the user's */
    json_t *report;
} Removal;

static void removal_clear(Removal *removal)
{
    gf_records_edit_free(removal->edit);
    json_decref(removal->containers);
    json_decref(removal->report);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Removal, removal_clear)

static gboolean begin(Removal *removal, GfCall *call, GError **error)
{
    /* The engine and the records change together, even if the client goes. */
    call->engine.watched = -1;
    removal->call = call;
    removal->report = json_array();
    /* A load that is under way has done this. */
    GF_AUTOCLOSE int turn = gf_records_lock(call->records, GF_IMAGE_LOADS, FALSE, NULL);
    return (turn < 0 || gf_image_records_reconcile(call, error)) &&
           (removal->edit = gf_records_edit(call->records, GF_IMAGE_RECORDS, TRUE, error)) &&
           (removal->containers = gf_own_containers(call, error));
}

static const char *find_container(const Removal *removal, const char *id)
{
    size_t at;
    const json_t *container;
    json_array_foreach (removal->containers, at, container)
        if (g_strcmp0(gf_json_text_at(container, "ImageID"), id) == 0)
            return gf_json_text_at(container, "Id");
    return NULL;
}

/* Removes one name, or for NULL all of them. A repository's digests go with its last tag. */
static void untag(Removal *removal, const json_t *record, const char *name)
{
    json_t *names = json_object_get(record, "names"), *each;
    g_autofree char *repository = name ? gf_image_name_repository(name) : NULL;
    g_autofree char *tagged = g_strconcat(repository ? repository : "", ":", NULL);
    g_autofree char *pinned = g_strconcat(repository ? repository : "", "@", NULL);
    gboolean is_last = name && gf_image_name_is_tag(name);
    size_t at;
    json_array_foreach (names, at, each)
        is_last &= g_strcmp0(json_string_value(each), name) == 0 ||
                   !g_str_has_prefix(json_string_value(each), tagged);
    for (at = 0; (each = json_array_get(names, at));) {
        const char *text = json_string_value(each);
        if (name && !g_str_equal(text, name) && !(is_last && g_str_has_prefix(text, pinned))) {
            at++;
            continue;
        }
        json_array_append_new(removal->report, json_pack("{s:O}", "Untagged", each));
        json_array_remove(names, at);
    }
}

/* An image that a container keeps in the engine stays the user's, with no name, as it takes room.
 */
static void drop_image(Removal *removal, const char *id)
{
    const char *holder = gf_json_text_at(json_object_get(removal->edit->items, id), "holder");
    gboolean is_roots = gf_images_is_roots(removal->call, id);
    if ((!is_roots && find_container(removal, id)) ||
        !gf_image_records_release(removal->call, holder, NULL))
        return;
    if (!is_roots)
        json_array_append_new(removal->report, json_pack("{s:s}", "Deleted", id));
    json_object_del(removal->edit->items, id);
}

static gboolean is_in_several_repositories(const json_t *record)
{
    g_autoptr(json_t) repositories = json_object();
    size_t at;
    const json_t *name;
    json_array_foreach (json_object_get(record, "names"), at, name) {
        g_autofree char *repository = gf_image_name_repository(json_string_value(name));
        json_object_set_new(repositories, repository, json_true());
    }
    return json_object_size(repositories) > 1;
}

gboolean gf_serve_image_remove(GfCall *call, GError **error)
{
    g_auto(Removal) removal = {0};
    g_autoptr(json_t) image =
        begin(&removal, call, error) ? gf_images_resolve(call, call->subject, error) : NULL;
    if (!image)
        return FALSE;
    const char *id = gf_json_text_at(image, "Id"), *force = gf_call_parameter(call, "force");
    const json_t *record = json_object_get(removal.edit->items, id);
    g_autofree char *name = gf_image_name_parse(call->subject, NULL, NULL);
    if (name && !gf_images_has_name(image, name))
        g_clear_pointer(&name, g_free);
    if (!record || (name && g_strcmp0(gf_image_records_find(removal.edit->items, name), id) != 0))
        return gf_refuse(error,
                         "docker rmi %s is refused, as the administrators put that image on this "
                         "node for everyone; it takes none of your disk, so leave it",
                         call->subject);

    gboolean is_forced = force && !gf_matches("(?i)0|no|false|none", force);
    if (!name && !is_forced && is_in_several_repositories(record))
        return gf_http_fail(error, GF_HTTP_CONFLICT,
                            "conflict: unable to delete %s (must be forced) - image is referenced "
                            "in multiple repositories",
                            call->subject);
    untag(&removal, record, name);
    gboolean is_nameless = json_array_size(json_object_get(record, "names")) == 0;
    const char *container = find_container(&removal, id);
    if (is_nameless && container && (!is_forced || json_array_size(removal.report) == 0) &&
        !gf_images_is_roots(call, id))
        return gf_http_fail(error, GF_HTTP_CONFLICT,
                            "conflict: unable to delete %s - your container %.12s is using the "
                            "image; remove that first",
                            call->subject, container);
    if (is_nameless)
        drop_image(&removal, id);
    return gf_records_save(removal.edit, error) &&
           gf_call_answer(call, GF_HTTP_OK, json_incref(removal.report));
}

gboolean gf_serve_image_prune(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error);
    g_auto(Removal) removal = {0};
    g_autoptr(json_t) images =
        filters && gf_filters_check_prune(filters, "dangling,label,label!,until", error) &&
                begin(&removal, call, error)
            ? gf_images_list(call, "", error)
            : NULL;
    if (!images)
        return FALSE;
    gboolean takes_tagged =
        gf_json_at(filters, "dangling/false") || gf_json_at(filters, "dangling/0");
    gint64 before = gf_disk_of_images(removal.edit->items);
    size_t at;
    const json_t *image;
    json_array_foreach (images, at, image) {
        const char *id = gf_json_text_at(image, "Id");
        const json_t *record = json_object_get(removal.edit->items, id);
        if (record && (takes_tagged || !gf_image_records_has_tag(record)) &&
            !find_container(&removal, id) &&
            gf_filters_allow_prune(filters, json_object_get(image, "Labels"),
                                   json_integer_value(json_object_get(image, "Created")))) {
            untag(&removal, record, NULL);
            drop_image(&removal, id);
        }
    }
    return gf_records_save(removal.edit, error) &&
           gf_call_answer(call, GF_HTTP_OK,
                          json_pack("{s:O, s:I}", "ImagesDeleted", removal.report, "SpaceReclaimed",
                                    (json_int_t)(before - gf_disk_of_images(removal.edit->items))));
}
