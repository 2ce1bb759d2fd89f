/* What a user can learn of their images, and the archives that carry them. */
#include "base/text.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/filters.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/image-records.h"
#include "docker/proxy/images/image-transfer.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/messages.h"
#include "docker/proxy/own.h"
#include "docker/proxy/reply.h"

#include <fnmatch.h>
#include <string.h>

/* From these versions, a list has empty names for an image with none, and counts its containers. */
#define PLAIN_NAMELESS_VERSION 43
#define COUNTING_VERSION 51

static gboolean is_from_version(const GfCall *call, gint64 first)
{
    return !*call->version || gf_text_number_between(call->version, "/v1.", "") >= first;
}

/* The call's value for a parameter, as part of another query. */
static void pass_parameter(const GfCall *call, const char *name, GString *query)
{
    size_t at;
    const json_t *value;
    json_array_foreach (json_object_get(call->query, name), at, value) {
        g_string_append_printf(query, "&%s=", name);
        g_string_append_uri_escaped(query, json_string_value(value), NULL, FALSE);
    }
}

static gboolean is_referred_to(json_t *patterns, const char *name)
{
    g_autofree char *repository = gf_image_name_repository(name);
    const char *pattern;
    const json_t *unused;
    json_object_foreach (patterns, pattern, unused)
        if (fnmatch(pattern, name, FNM_PATHNAME) == 0 ||
            fnmatch(pattern, repository, FNM_PATHNAME) == 0)
            return TRUE;
    return FALSE;
}

/* Drops the names that do not match. Returns how many are left. */
static size_t keep_references(json_t *names, json_t *patterns)
{
    for (size_t i = json_array_size(names); i-- > 0;)
        if (!is_referred_to(patterns, json_string_value(json_array_get(names, i))))
            json_array_remove(names, i);
    return json_array_size(names);
}

/* Takes `before` or `since` out of the filters, and gives the engine the ids for its names. */
static gboolean move_as_ids(const GfCall *call, json_t *filters, const char *kind, json_t *to,
                            GError **error)
{
    const char *name;
    const json_t *unused;
    json_object_foreach (json_object_get(filters, kind), name, unused) {
        g_autoptr(json_t) image = gf_images_resolve(call, name, error);
        if (!image)
            return FALSE;
        json_object_set_new(gf_json_part(to, kind), gf_json_text_at(image, "Id"), json_true());
    }
    json_object_del(filters, kind);
    return TRUE;
}

static gboolean passes(json_t *image, const json_t *filters)
{
    json_t *patterns = json_object_get(filters, "reference");
    json_t *tags = json_object_get(image, "RepoTags");
    gboolean is_dangling = json_array_size(tags) == 0;
    if (gf_json_at(filters, is_dangling ? "dangling/false" : "dangling/true") ||
        gf_json_at(filters, is_dangling ? "dangling/0" : "dangling/1"))
        return FALSE;
    return json_object_size(patterns) == 0 ||
           keep_references(tags, patterns) +
                   keep_references(json_object_get(image, "RepoDigests"), patterns) >
               0;
}

static void complete(const GfCall *call, json_t *image, const json_t *containers)
{
    json_int_t users = 0;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container)
        users += json_equal(json_object_get(container, "ImageID"), json_object_get(image, "Id"));
    if (containers)
        json_object_set_new(image, "Containers", json_integer(users));
    if (!is_from_version(call, PLAIN_NAMELESS_VERSION) &&
        json_array_size(json_object_get(image, "RepoTags")) == 0 &&
        json_array_size(json_object_get(image, "RepoDigests")) == 0)
        json_object_update_new(image, json_pack("{s:[s], s:[s]}", "RepoTags", "<none>:<none>",
                                                "RepoDigests", "<none>@<none>"));
}

gboolean gf_serve_image_list(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), own = json_object();
    g_autoptr(json_t) ids = json_object();
    if (!filters || !move_as_ids(call, filters, "before", ids, error) ||
        !move_as_ids(call, filters, "since", ids, error))
        return FALSE;
    gf_filters_move(filters, "reference", own);
    gf_filters_move(filters, "dangling", own);
    if (gf_call_parameter(call, "filter"))
        json_object_set_new(gf_json_part(own, "reference"), gf_call_parameter(call, "filter"),
                            json_true());
    json_object_update(filters, ids);
    g_autofree char *rest = gf_engine_filters(json_incref(filters));
    g_autoptr(GString) query = g_string_new(rest);
    pass_parameter(call, "manifests", query);

    g_autoptr(json_t) images = gf_images_list(call, query->str, error);
    g_autoptr(json_t) containers =
        images && is_from_version(call, COUNTING_VERSION) ? gf_own_containers(call, NULL) : NULL;
    json_t *kept = images ? json_array() : NULL, *image;
    size_t at;
    json_array_foreach (images, at, image) {
        if (!passes(image, own))
            continue;
        complete(call, image, containers);
        json_array_append(kept, image);
    }
    return gf_call_answer(call, GF_HTTP_OK, kept);
}

gboolean gf_serve_image_inspect(GfCall *call, GError **error)
{
    g_autoptr(json_t) image = gf_images_resolve(call, call->subject, error);
    g_autoptr(GString) query = g_string_new(NULL);
    pass_parameter(call, "manifests", query);
    pass_parameter(call, "platform", query);
    return image &&
           gf_call_answer(call, GF_HTTP_OK,
                          query->len > 0 ? gf_images_inspect(call, gf_json_text_at(image, "Id"),
                                                             query->str + 1, error)
                                         : json_incref(image));
}

gboolean gf_serve_image_history(GfCall *call, GError **error)
{
    g_autoptr(json_t) image = gf_images_resolve(call, call->subject, error);
    if (!image)
        return FALSE;
    gf_replace(&call->subject, g_strdup(gf_json_text_at(image, "Id")));
    json_t *history = gf_call_ask(call, error), *step;
    size_t at;
    /* The engine gives the ids and tags of any images that are its parents. */
    json_array_foreach (history, at, step)
        json_object_update_new(
            step, json_pack("{s:s, s:O?}", "Id", at == 0 ? call->subject : "<missing>", "Tags",
                            at == 0 ? json_object_get(image, "RepoTags") : NULL));
    return gf_call_answer(call, GF_HTTP_OK, history);
}

gboolean gf_serve_image_tag(GfCall *call, GError **error)
{
    g_autofree char *name =
        gf_image_name_parse(gf_call_parameter(call, "repo"), gf_call_parameter(call, "tag"), error);
    if (name && !gf_image_name_is_tag(name))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "a digest cannot be a tag; use NAME:TAG");
    g_autoptr(json_t) image = name ? gf_images_resolve(call, call->subject, error) : NULL;
    return image && gf_images_tag(call, gf_json_text_at(image, "Id"), name, error) &&
           gf_call_answer(call, GF_HTTP_CREATED, json_null());
}

/*
 * Adds what `docker save` is to have for one argument. Under each name or id for the engine,
 * `wanted` has the tags that are to stand for it.
 */
static gboolean choose(const GfCall *call, const char *text, json_t *items, json_t *wanted,
                       GError **error)
{
    g_autofree char *name = gf_image_name_parse(text, NULL, NULL);
    g_autoptr(json_t) ids =
        name ? gf_images_find_tags(call, name, gf_image_name_is_bare(text), error) : json_object();
    if (!ids)
        return FALSE;
    const char *tag;
    const json_t *id;
    json_object_foreach (ids, tag, id) {
        const char *holder =
            gf_json_text_at(json_object_get(items, json_string_value(id)), "holder");
        json_object_set_new(gf_json_part(wanted, holder ? holder : tag), tag, json_true());
    }
    if (json_object_size(ids) > 0)
        return TRUE;
    g_autoptr(json_t) image = gf_images_resolve(call, text, error);
    return image && gf_json_part(wanted, gf_json_text_at(image, "Id"));
}

gboolean gf_serve_image_save(GfCall *call, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    g_autoptr(json_t) wanted = json_object(), names = json_object();
    if (call->subject)
        json_object_set_new(call->query, "names", json_pack("[o]", gf_json_text(call->subject)));
    size_t at;
    json_t *value;
    json_array_foreach (json_object_get(call->query, "names"), at, value)
        if (!items || !choose(call, json_string_value(value), items, wanted, error))
            return FALSE;
    if (json_object_size(wanted) == 0)
        return items && gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request names no image");

    json_t *for_engine = json_array();
    const char *name, *tag;
    const json_t *unused;
    json_object_foreach (wanted, name, value) {
        json_array_append_new(for_engine, json_string(name));
        json_object_set_new(names, name, json_array());
        json_object_foreach (value, tag, unused)
            json_array_append_new(json_object_get(names, name), json_string(tag));
    }
    json_object_set_new(call->query, "names", for_engine);
    call->path = "/images/get";
    g_autoptr(GfHttp) answer = gf_call_begin(call, "", error);
    if (!answer || !gf_http_read_head(answer, error))
        return FALSE;
    if (gf_http_status(answer) != GF_HTTP_OK) {
        g_autoptr(GError) cause = NULL;
        json_decref(gf_engine_read(answer, &cause));
        return gf_http_fail(error, gf_http_status(answer), "the Docker engine cannot save that: %s",
                            cause && !strstr(cause->message, GF_HOLDER_PREFIX)
                                ? cause->message
                                : "it lacks the image, or that platform of it");
    }

    g_auto(GfArchive) archive;
    gf_archive_open(&archive, gf_image_source_of(answer), gf_archive_sink_of(call->client));
    /* Without the last part, no client takes the archive for whole. */
    call->is_last = !gf_reply_begin(call->client, "Content-Type: application/x-tar\r\n") ||
                    !gf_archive_rename(&archive, names, NULL) ||
                    !gf_reply_part(call->client, "", 0);
    return TRUE;
}

gboolean gf_serve_image_load(GfCall *call, GError **error)
{
    g_autoptr(json_t) images =
        gf_disk_check(call, "docker load", 0, error)
            ? gf_image_take(call, "docker load", gf_image_source_of(call->client), NULL, error)
            : NULL;
    /* A tar file may have padding after its end. */
    for (const GString *rest;
         images && (rest = gf_http_read_part(call->client, NULL)) && rest->len > 0;)
        continue;
    GfMessages messages = {call, FALSE};
    size_t i, j;
    const json_t *image, *name;
    json_array_foreach (images, i, image) {
        g_autoptr(json_t) lines = json_array();
        json_array_foreach (json_object_get(image, "names"), j, name)
            json_array_append_new(lines,
                                  json_sprintf("Loaded image: %s\n", json_string_value(name)));
        if (json_array_size(lines) == 0)
            json_array_append_new(
                lines, json_sprintf("Loaded image ID: %s\n", gf_json_text_at(image, "Id")));
        json_array_foreach (lines, j, name) {
            g_autoptr(json_t) message = json_pack("{s:O}", "stream", name);
            gf_messages_send(message, &messages);
        }
    }
    return gf_messages_end(&messages, images != NULL, error);
}
