#include "docker/proxy/disk.h"

#include "docker/channel.h"
#include "docker/disk-limit.h"
#include "docker/proxy/own.h"
#include "docker/records.h"

#define NAMED_PARTS 3
#define IMAGES "/images" /* no id or volume's name has a slash */

typedef struct {
    json_t *parts; /* with the images as one */
    json_t *containers;
    gint64 used, limit, ceiling;
} Usage;

static void usage_clear(Usage *usage)
{
    json_decref(usage->parts);
    json_decref(usage->containers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)

/* As the meter last found it. Until that has run, the limit is 0. */
static gboolean read_usage(const GfCall *call, Usage *usage, GError **error)
{
    g_autoptr(json_t) record = gf_records_read(call->records, GF_DISK_RECORDS, error);
    g_autoptr(json_t) images =
        record ? gf_records_read(call->records, GF_IMAGE_RECORDS, error) : NULL;
    if (!images)
        return FALSE;
    usage->parts = json_incref(gf_json_part(record, "parts"));
    json_object_set_new(usage->parts, IMAGES,
                        json_pack("{s:s, s:s, s:I}", "kind", "your", "name", "images", "bytes",
                                  (json_int_t)gf_disk_of_images(images)));
    usage->used = gf_disk_sum(usage->parts, "bytes");
    usage->limit = json_integer_value(json_object_get(record, "limit"));
    usage->ceiling = json_integer_value(json_object_get(record, "ceiling"));
    return TRUE;
}

static gboolean is_over(const Usage *usage)
{
    return usage->limit > 0 && usage->used > usage->limit;
}

static void keep_parts(const Usage *usage, const json_t *items, const char *key, json_t *kept)
{
    size_t at;
    const json_t *item;
    json_array_foreach (items, at, item)
        json_object_set(kept, gf_json_text_at(item, key),
                        json_object_get(usage->parts, gf_json_text_at(item, key)));
}

/* So that a user who has just removed something need not wait for the meter. */
static gboolean drop_removed(const GfCall *call, Usage *usage, GError **error)
{
    g_autoptr(json_t) volumes = gf_engine_ask(&call->engine, "GET", NULL, error, "/volumes");
    if (!volumes || !(usage->containers = gf_own_containers(call, error)))
        return FALSE;
    json_t *kept = json_pack("{s:O}", IMAGES, json_object_get(usage->parts, IMAGES));
    keep_parts(usage, usage->containers, "Id", kept);
    keep_parts(usage, json_object_get(volumes, "Volumes"), "Name", kept);
    json_decref(usage->parts);
    usage->parts = kept;
    usage->used = gf_disk_sum(kept, "bytes");
    return TRUE;
}

static int compare_parts(gconstpointer a, gconstpointer b)
{
    json_int_t first = json_integer_value(json_object_get(*(json_t *const *)a, "bytes"));
    json_int_t second = json_integer_value(json_object_get(*(json_t *const *)b, "bytes"));
    return (first < second) - (first > second);
}

static char *advise(const Usage *usage)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new(), largest = gf_strings_new();
    const char *key;
    json_t *each;
    json_object_foreach (usage->parts, key, each)
        if (json_integer_value(json_object_get(each, "bytes")) > 0)
            g_ptr_array_add(parts, each);
    g_ptr_array_sort(parts, compare_parts);
    g_ptr_array_set_size(parts, (gint)MIN(parts->len, NAMED_PARTS));
    GF_FOREACH (const json_t, part, parts) {
        g_autofree char *size = gf_disk_format(json_integer_value(json_object_get(part, "bytes")));
        g_ptr_array_add(largest, g_strdup_printf("%s %s (%s)", gf_json_text_at(part, "kind"),
                                                 gf_json_text_at(part, "name"), size));
    }
    g_autofree char *list = gf_strings_join(largest, ", ");
    g_autofree char *used = gf_disk_format(usage->used), *limit = gf_disk_format(usage->limit);
    return g_strdup_printf(
        "you have %s in Docker on this node, and the limit is %s; make room with "
        "docker rm, docker volume rm or docker rmi. The largest: %s",
        used, limit, list);
}

static gboolean refuse(const Usage *usage, const char *what, const char *hint, GError **error)
{
    g_autofree char *advice = advise(usage);
    return gf_refuse(error, "%s is refused, as %s%s", what, advice, hint);
}

gint64 gf_disk_own_limit(const GfCall *call, GError **error)
{
    g_autoptr(json_t) record = gf_records_read(call->records, GF_DISK_RECORDS, NULL);
    gint64 limit = json_integer_value(json_object_get(record, "limit"));
    if (limit > 0)
        return limit;
    /* The user is new to the meter. */
    g_autofree char *folder = gf_disk_folder(&call->engine, error);
    return folder ? gf_disk_limit(call->who->settings, folder, error) : GF_UNKNOWN;
}

gboolean gf_disk_check(const GfCall *call, const char *what, gint64 need, GError **error)
{
    g_auto(Usage) usage = {0};
    if (!read_usage(call, &usage, error) ||
        (usage.limit = gf_disk_own_limit(call, error)) == GF_UNKNOWN)
        return FALSE;
    if (need > usage.limit)
        return gf_disk_refuse_too_large(what, usage.limit, error);
    if (usage.used + need > usage.limit && !drop_removed(call, &usage, error))
        return FALSE;
    g_autofree char *size = gf_disk_format(need);
    g_autofree char *hint = g_strdup_printf(". This needs %s", size);
    return usage.used + need <= usage.limit || refuse(&usage, what, need > 0 ? hint : "", error);
}

gint64 gf_disk_room(const GfCall *call, const char *what, GError **error)
{
    g_auto(Usage) usage = {0};
    if (!read_usage(call, &usage, error) || !drop_removed(call, &usage, error) ||
        (usage.limit = gf_disk_own_limit(call, error)) == GF_UNKNOWN ||
        (is_over(&usage) && !refuse(&usage, what, "", error)))
        return GF_UNKNOWN;
    return usage.limit - usage.used;
}

gboolean gf_disk_refuse_too_large(const char *what, gint64 limit, GError **error)
{
    g_autofree char *size = gf_disk_format(limit);
    return gf_refuse(error,
                     "%s is refused, as it needs more than your limit of %s in Docker on this "
                     "node; keep large files in a folder of yours, and mount it with -v",
                     what, size);
}

gboolean gf_disk_was_over(const GfCall *call)
{
    g_auto(Usage) usage = {0};
    return read_usage(call, &usage, NULL) && is_over(&usage);
}

static gboolean can_write(const json_t *container)
{
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(container, "Mounts"), at, mount)
        if (gf_json_text_at(mount, "Name") && json_is_true(json_object_get(mount, "RW")))
            return TRUE;
    return !json_is_true(gf_json_at(container, "HostConfig/ReadonlyRootfs"));
}

/* A container that is never started is never removed either. */
static gboolean has_another_waiting(const Usage *usage, const json_t *container)
{
    size_t at;
    const json_t *other;
    json_array_foreach (usage->containers, at, other)
        if (g_strcmp0(gf_json_text_at(other, "State"), "created") == 0 &&
            !json_equal(json_object_get(other, "Id"), json_object_get(container, "Id")))
            return TRUE;
    return FALSE;
}

gboolean gf_disk_check_container(const GfCall *call, const json_t *container, GError **error)
{
    g_auto(Usage) usage = {0};
    if (!read_usage(call, &usage, error) || (is_over(&usage) && !drop_removed(call, &usage, error)))
        return FALSE;
    if (!is_over(&usage))
        return TRUE;
    gboolean is_far_over = usage.ceiling > 0 && usage.used > usage.ceiling;
    if (!json_is_true(gf_json_at(container, "HostConfig/AutoRemove")) ||
        (is_far_over && can_write(container)))
        return refuse(
            &usage, "this container",
            is_far_over
                ? ". To copy from a volume, use docker run --rm --read-only -v NAME:/PATH:ro"
                : ". To tidy a volume, use docker run --rm",
            error);
    return !is_far_over || !has_another_waiting(&usage, container) ||
           refuse(&usage, "this container", ". First remove those that have never started", error);
}

gint64 gf_disk_of_container(const GfCall *call, const char *id)
{
    g_autoptr(json_t) details =
        gf_engine_ask(&call->engine, "GET", NULL, NULL, "/containers/%s/json?size=1", id);
    return json_integer_value(json_object_get(details, "SizeRw"));
}

gint64 gf_disk_of_volume(const GfCall *call, const char *name)
{
    g_autoptr(json_t) answer = gf_channel_ask(call->engine.broker, "measure",
                                              json_pack("{s:s}", "volume", name), NULL, NULL);
    return json_integer_value(json_object_get(answer, "bytes"));
}

char *gf_disk_explain_stop(const GfCall *call, const char *container, gint64 since)
{
    g_autoptr(json_t) record = gf_records_read(call->records, GF_DISK_RECORDS, NULL);
    const json_t *time = json_object_get(json_object_get(record, "stopped"), container);
    if (!time || json_integer_value(time) < since)
        return NULL;
    g_autofree char *limit = gf_disk_format(json_integer_value(json_object_get(record, "limit")));
    return g_strdup_printf("gpufence: the container was stopped, as it wrote past your limit of %s "
                           "in Docker on this node; write large files to a folder of yours, with "
                           "-v /PATH:/TARGET",
                           limit);
}
