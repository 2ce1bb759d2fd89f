#include "docker/proxy/images/images.h"

#include "base/text.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/image-records.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define ALGORITHM "sha256:"
#define NAME_LABEL GF_LABEL_PREFIX "image"

/* Neither a holder, nor one of the engine's ways to say that there is no name. */
static gboolean is_roots_name(const char *name)
{
    return name && !g_str_has_prefix(name, GF_HOLDER_PREFIX) && !g_str_has_prefix(name, "<none>") &&
           !g_str_has_prefix(name, "moby-dangling@");
}

/* With containerd's store, these have the name under which an image was first loaded. */
static void hide_annotations(const json_t *descriptor)
{
    json_t *annotations = json_object_get(descriptor, "annotations");
    json_object_del(annotations, "io.containerd.image.name");
    json_object_del(annotations, "org.opencontainers.image.ref.name");
}

/* What would tell of the others who have the same image. */
static void hide_others(json_t *image)
{
    json_object_del(image, "Identity");
    json_object_update_existing_new(image, json_pack("{s:i, s:i, s:{s:s}}", "Containers", -1,
                                                     "SharedSize", -1, "Metadata", "LastTagTime",
                                                     "0001-01-01T00:00:00Z"));
    hide_annotations(json_object_get(image, "Descriptor"));
    size_t at;
    json_t *manifest;
    json_array_foreach (json_object_get(image, "Manifests"), at, manifest) {
        hide_annotations(json_object_get(manifest, "Descriptor"));
        json_object_del(json_object_get(manifest, "ImageData"), "Identity");
        json_object_set_new(json_object_get(manifest, "ImageData"), "Containers", json_array());
    }
}

/* `owned` has the user's names as its keys. Returns whether they may use the image. */
static gboolean show(json_t *image, const json_t *items, const json_t *owned)
{
    const char *id = gf_json_text_at(image, "Id");
    const json_t *record = id ? json_object_get(items, id) : NULL, *name;
    g_autoptr(json_t) names = json_array();
    json_array_extend(names, json_object_get(image, "RepoTags"));
    json_array_extend(names, json_object_get(image, "RepoDigests"));
    gboolean is_roots = FALSE;
    size_t at;
    for (at = json_array_size(names); at-- > 0;) {
        const char *text = json_string_value(json_array_get(names, at));
        is_roots |= is_roots_name(text);
        if (!is_roots_name(text) || json_object_get(owned, text))
            json_array_remove(names, at);
    }
    if (!id || (!record && !is_roots))
        return FALSE;

    json_array_extend(names, json_object_get(record, "names"));
    json_t *tags = json_array(), *digests = json_array();
    json_array_foreach (names, at, name)
        json_array_append(gf_image_name_is_tag(json_string_value(name)) ? tags : digests,
                          (json_t *)name);
    json_object_update_new(image,
                           json_pack("{s:o, s:o}", "RepoTags", tags, "RepoDigests", digests));
    hide_others(image);
    return TRUE;
}

static json_t *index_names(json_t *items)
{
    json_t *owned = json_object();
    const char *id;
    const json_t *record, *name;
    size_t at;
    json_object_foreach (items, id, record)
        json_array_foreach (json_object_get(record, "names"), at, name)
            json_object_set_new(owned, json_string_value(name), json_true());
    return owned;
}

json_t *gf_images_list(const GfCall *call, const char *query, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    g_autoptr(json_t) owned = index_names(items);
    g_autoptr(json_t) all = items ? gf_engine_ask(&call->engine, "GET", NULL, error,
                                                  "%s/images/json?%s", call->version, query)
                                  : NULL;
    json_t *shown = all ? json_array() : NULL, *image;
    size_t at;
    json_array_foreach (all, at, image)
        if (show(image, items, owned))
            json_array_append(shown, image);
    return shown;
}

/* NULL with no error if the user has no such image. */
static json_t *inspect(const GfCall *call, json_t *items, const char *name, const char *query,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *escaped = g_uri_escape_string(name, "/:@", FALSE);
    g_autoptr(json_t) owned = index_names(items);
    g_autoptr(json_t) image = gf_engine_ask(&call->engine, "GET", NULL, &failure,
                                            "%s/images/%s/json?%s", call->version, escaped, query);
    if (failure && failure->code != GF_HTTP_NOT_FOUND && failure->code != GF_HTTP_BAD_REQUEST)
        g_propagate_error(error, g_steal_pointer(&failure));
    return show(image, items, owned) ? g_steal_pointer(&image) : NULL;
}

gboolean gf_images_has_name(const json_t *image, const char *name)
{
    size_t at;
    const json_t *each;
    json_array_foreach (
        json_object_get(image, gf_image_name_is_tag(name) ? "RepoTags" : "RepoDigests"), at, each)
        if (g_strcmp0(json_string_value(each), name) == 0)
            return TRUE;
    return FALSE;
}

static json_t *find_by_name(const GfCall *call, json_t *items, const char *name, GError **error)
{
    const char *id = gf_image_records_find(items, name);
    g_autoptr(json_t) image = id ? inspect(call, items, id, "", error) : NULL;
    if (image || *error)
        return g_steal_pointer(&image);
    /* Root has removed it, so it hides none of root's names. */
    if (id)
        json_object_del(items, id);
    image = inspect(call, items, name, "", error);
    return gf_images_has_name(image, name) ? g_steal_pointer(&image) : NULL;
}

/* The engine would match the start of an id against everyone's images. */
static json_t *find_by_id(const GfCall *call, json_t *items, const char *text, GError **error)
{
    g_autofree char *start =
        g_strconcat(g_str_has_prefix(text, ALGORITHM) ? "" : ALGORITHM, text, NULL);
    if (gf_matches(ALGORITHM "[0-9a-f]{64}", start))
        return inspect(call, items, start, "", error);
    if (!gf_matches(ALGORITHM "[0-9a-f]{1,63}", start))
        return NULL;
    g_autoptr(json_t) images = gf_images_list(call, "", error);
    const char *found = NULL;
    size_t at;
    const json_t *image;
    json_array_foreach (images, at, image) {
        const char *id = gf_json_text_at(image, "Id");
        if (!g_str_has_prefix(id, start))
            continue;
        if (found) {
            gf_http_fail(error, GF_HTTP_BAD_REQUEST, "several ids start with %s; give more of it",
                         text);
            return NULL;
        }
        found = id;
    }
    return found ? inspect(call, items, found, "", error) : NULL;
}

json_t *gf_images_resolve(const GfCall *call, const char *name, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) items = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    if (!items)
        return NULL;
    name = name ? name : "";
    g_autofree char *parsed = gf_image_name_parse(name, NULL, NULL), *shown = gf_text_clip(name);
    json_t *image = parsed ? find_by_name(call, items, parsed, &failure) : NULL;
    if (!image && !failure)
        image = find_by_id(call, items, name, &failure);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (!image)
        gf_http_fail(error, GF_HTTP_NOT_FOUND, "No such image: %s", parsed ? parsed : shown);
    return image;
}

json_t *gf_images_inspect(const GfCall *call, const char *id, const char *query, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    json_t *image = items ? inspect(call, items, id, query, error) : NULL;
    if (!image && !*error)
        gf_http_fail(error, GF_HTTP_NOT_FOUND, "No such image for that platform: %s", id);
    return image;
}

json_t *gf_images_find_tags(const GfCall *call, const char *name, gboolean all, GError **error)
{
    g_autoptr(json_t) images = gf_images_list(call, "", error);
    g_autofree char *repository = gf_image_name_repository(name);
    json_t *ids = images ? json_object() : NULL, *image, *tag;
    size_t i, j;
    json_array_foreach (images, i, image) {
        json_array_foreach (json_object_get(image, "RepoTags"), j, tag) {
            g_autofree char *own = gf_image_name_repository(json_string_value(tag));
            if (all ? g_str_equal(own, repository) : g_str_equal(json_string_value(tag), name))
                json_object_set(ids, json_string_value(tag), json_object_get(image, "Id"));
        }
    }
    return ids;
}

gboolean gf_images_is_roots(const GfCall *call, const char *id)
{
    g_autoptr(json_t) none = json_object(), image = inspect(call, none, id, "", NULL);
    return image != NULL;
}

json_t *gf_images_claim(const GfCall *call, GError **error)
{
    g_autoptr(json_t) image = gf_images_resolve(call, gf_json_text_at(call->body, "Image"), error);
    if (!image)
        return NULL;
    json_object_set(gf_json_part(call->body, "Labels"), NAME_LABEL,
                    json_object_get(call->body, "Image"));
    return json_object_set(call->body, "Image", json_object_get(image, "Id")) == 0
               ? g_steal_pointer(&image)
               : NULL;
}

void gf_images_show_name(json_t *shown)
{
    json_t *config = json_object_get(shown, "Config");
    json_t *attributes = gf_json_at(shown, "Actor/Attributes");
    json_t *name = attributes ? json_object_get(attributes, NAME_LABEL)
                              : gf_json_at(config ? config : shown, "Labels/" NAME_LABEL);
    hide_annotations(json_object_get(shown, "ImageManifestDescriptor"));
    if (!name)
        return;
    json_object_set(attributes, "image", name);
    json_object_update_existing_new(config ? config : shown,
                                    json_pack("{s:O, s:O}", "Image", name, "from", name));
}

void gf_images_filter_by_id(const GfCall *call, json_t *filters, const char *filter)
{
    g_autoptr(json_t) names = json_copy(json_object_get(filters, filter));
    const char *name;
    const json_t *unused;
    json_object_clear(json_object_get(filters, filter));
    json_object_foreach (names, name, unused) {
        g_autoptr(json_t) image = gf_images_resolve(call, name, NULL);
        json_object_set_new(json_object_get(filters, filter),
                            image ? gf_json_text_at(image, "Id") : GF_HOLDER_PREFIX "none",
                            json_true());
    }
}

gboolean gf_images_tag(const GfCall *call, const char *id, const char *name, GError **error)
{
    g_autofree char *parsed = gf_image_name_parse(name, NULL, error);
    g_autoptr(GfRecordsEdit) edit =
        parsed ? gf_records_edit(call->records, GF_IMAGE_RECORDS, TRUE, error) : NULL;
    if (!edit)
        return FALSE;
    if (json_object_get(edit->items, id)) {
        gf_image_records_name(edit->items, id, parsed);
        return gf_image_records_are_few(edit->items, error) && gf_records_save(edit, error);
    }
    /* Else the user has just removed it, and it may by now be only another's. */
    if (!gf_images_is_roots(call, id))
        return gf_http_fail(error, GF_HTTP_NOT_FOUND, "No such image: %s", id);

    /* It takes none of the user's disk, and stays theirs if root removes its own names. */
    g_autofree char *holder = gf_image_records_new_holder(call);
    const GfEngine engine = {NULL, call->engine.broker, -1};
    g_autoptr(json_t) tagged =
        gf_engine_ask(&engine, "POST", NULL, error, "/images/%s/tag?repo=%s", id, holder);
    if (!tagged)
        return FALSE;
    gf_image_records_add(edit->items, id, holder, NULL);
    gf_image_records_name(edit->items, id, parsed);
    if (gf_image_records_are_few(edit->items, error) && gf_records_save(edit, error))
        return TRUE;
    gf_image_records_release(call, holder, NULL);
    return FALSE;
}
