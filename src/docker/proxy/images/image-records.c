#include "docker/proxy/images/image-records.h"

#include "docker/proxy/images/image-name.h"

#include <string.h>

#define MOST_IMAGES 1000
#define MOST_NAMES 4000

static gssize find_name(const json_t *record, const char *name)
{
    size_t at;
    const json_t *each;
    json_array_foreach (json_object_get(record, "names"), at, each)
        if (g_strcmp0(json_string_value(each), name) == 0)
            return (gssize)at;
    return -1;
}

const char *gf_image_records_find(json_t *items, const char *name)
{
    const char *id;
    const json_t *record;
    json_object_foreach (items, id, record)
        if (find_name(record, name) >= 0)
            return id;
    return NULL;
}

gboolean gf_image_records_has_tag(const json_t *record)
{
    size_t at;
    const json_t *name;
    json_array_foreach (json_object_get(record, "names"), at, name)
        if (gf_image_name_is_tag(json_string_value(name)))
            return TRUE;
    return FALSE;
}

char *gf_image_records_new_holder(const GfCall *call)
{
    g_autofree char *unique = g_uuid_string_random();
    return g_strdup_printf(GF_HOLDER_PREFIX "%" PRId64 ":%s", call->who->caller->uid, unique);
}

gboolean gf_image_records_release(const GfCall *call, const char *holder, GError **error)
{
    g_autoptr(GError) failure = NULL;
    /* Its parents, if it has any, are root's. */
    json_decref(
        gf_engine_ask(&call->engine, "DELETE", NULL, &failure, "/images/%s?noprune=1", holder));
    if (!failure || failure->code == GF_HTTP_NOT_FOUND)
        return TRUE;
    /* The engine's words name the holder, and perhaps another's container. */
    return gf_http_fail(error, failure->code, "the Docker engine cannot remove the image now");
}

void gf_image_records_add(json_t *items, const char *id, const char *holder, json_t *layers)
{
    json_t *record = gf_json_part(items, id);
    json_object_set_new(record, "holder", json_string(holder));
    if (!json_object_get(record, "names"))
        json_object_set_new(record, "names", json_array());
    if (layers)
        json_object_set(record, "layers", layers);
}

void gf_image_records_unname(json_t *items, const char *name)
{
    const char *id = gf_image_records_find(items, name);
    const json_t *record = id ? json_object_get(items, id) : NULL;
    if (record)
        json_array_remove(json_object_get(record, "names"), (size_t)find_name(record, name));
}

void gf_image_records_name(json_t *items, const char *id, const char *name)
{
    gf_image_records_unname(items, name);
    json_array_append_new(json_object_get(json_object_get(items, id), "names"), json_string(name));
}

gboolean gf_image_records_are_few(json_t *items, GError **error)
{
    size_t names = 0;
    const char *id;
    const json_t *record;
    json_object_foreach (items, id, record)
        names += json_array_size(json_object_get(record, "names"));
    if (json_object_size(items) <= MOST_IMAGES && names <= MOST_NAMES)
        return TRUE;
    return gf_refuse(error,
                     "you may have %d images with %d names on this node; remove some with "
                     "`docker rmi` or `docker image prune`",
                     MOST_IMAGES, MOST_NAMES);
}

/* Keeps one of the user's holders of an image. */
static void reconcile_image(const GfCall *call, const json_t *image, const char *prefix,
                            json_t *before, json_t *after)
{
    const char *id = gf_json_text_at(image, "Id");
    json_t *record = id ? json_object_get(before, id) : NULL;
    size_t at;
    const json_t *tag;
    json_array_foreach (id ? json_object_get(image, "RepoTags") : NULL, at, tag) {
        const char *holder = json_string_value(tag);
        if (!holder || !g_str_has_prefix(holder, prefix))
            continue;
        if (json_object_get(after, id)) {
            gf_image_records_release(call, holder, NULL);
            continue;
        }
        g_autoptr(json_t) whole = json_pack("{s:O?}", id, json_object_get(image, "Size"));
        json_object_set_new(after, id, record ? json_incref(record) : json_object());
        gf_image_records_add(after, id, holder, record ? NULL : whole);
    }
}

gboolean gf_image_records_reconcile(const GfCall *call, GError **error)
{
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(call->records, GF_IMAGE_RECORDS, TRUE, error);
    g_autofree char *repository =
        g_strdup_printf(GF_HOLDER_PREFIX "%" PRId64, call->who->caller->uid);
    g_autofree char *prefix = g_strconcat(repository, ":", NULL);
    g_autofree char *filters =
        gf_engine_filters(json_pack("{s:{s:b}}", "reference", repository, TRUE));
    g_autoptr(json_t) held =
        edit ? gf_engine_ask(&call->engine, "GET", NULL, error, "/images/json?%s", filters) : NULL;
    if (!held)
        return FALSE;
    g_autoptr(json_t) before = edit->items;
    edit->items = json_object();
    size_t at;
    const json_t *image;
    json_array_foreach (held, at, image)
        reconcile_image(call, image, prefix, before, edit->items);
    return gf_records_save(edit, error);
}
