/* `docker info` and `docker system df`, as if the engine were the user's alone. */
#include "docker/disk-limit.h"
#include "docker/proxy/containers/fields.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/own.h"
#include "docker/proxy/show.h"

static json_t *count_in_state(const json_t *containers, const char *states)
{
    json_int_t count = 0;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container)
        count += gf_matches(states, gf_json_text_at(container, "State"));
    return json_integer(count);
}

gboolean gf_serve_info(GfCall *call, GError **error)
{
    g_autoptr(json_t) own = gf_own_containers(call, error);
    g_autoptr(json_t) images = own ? gf_images_list(call, "", error) : NULL;
    json_t *info = images ? gf_call_ask(call, error) : NULL;
    json_object_set_new(info, "Images", json_integer((json_int_t)json_array_size(images)));
    json_object_update_new(info, json_pack("{s:o, s:o, s:o, s:o}", "Containers",
                                           count_in_state(own, ".*"), "ContainersRunning",
                                           count_in_state(own, "running"), "ContainersPaused",
                                           count_in_state(own, "paused"), "ContainersStopped",
                                           count_in_state(own, "created|exited|dead")));
    return gf_call_answer(call, GF_HTTP_OK, info);
}

/* One kind of object, in the form that the API has from version 1.52. */
typedef struct {
    json_t *items;
    json_int_t active, bytes, reclaimable;
} Kind;

static json_t *describe_kind(const Kind *kind)
{
    return json_pack("{s:O, s:I, s:I, s:I, s:I}", "Items", kind->items, "TotalCount",
                     (json_int_t)json_array_size(kind->items), "ActiveCount", kind->active,
                     "TotalSize", kind->bytes, "Reclaimable", kind->reclaimable);
}

static void count_item(Kind *kind, json_int_t bytes, gboolean is_active)
{
    kind->active += is_active;
    kind->bytes += bytes;
    kind->reclaimable += is_active ? 0 : bytes;
}

/* Only the user's own, as root's take none of their disk. */
static Kind measure_images(json_t *images, json_t *records, const json_t *containers)
{
    Kind kind = {.items = images};
    g_autoptr(json_t) sharers = json_object();
    const char *id, *layer;
    json_t *record, *bytes, *container;
    json_object_foreach (records, id, record)
        json_object_foreach (json_object_get(record, "layers"), layer, bytes)
            json_object_set(gf_json_part(sharers, layer), id, bytes);
    for (size_t i = json_array_size(images), at; i-- > 0;) {
        json_t *image = json_array_get(images, i);
        if (!(record = json_object_get(records, gf_json_text_at(image, "Id")))) {
            json_array_remove(images, i);
            continue;
        }
        json_int_t own = 0, shared = 0, users = 0;
        json_object_foreach (json_object_get(record, "layers"), layer, bytes)
            *(json_object_size(json_object_get(sharers, layer)) > 1 ? &shared : &own) +=
                json_integer_value(bytes);
        json_array_foreach (containers, at, container)
            users +=
                json_equal(json_object_get(container, "ImageID"), json_object_get(image, "Id"));
        json_object_update_new(image, json_pack("{s:I, s:I, s:I, s:I}", "Size", own + shared,
                                                "VirtualSize", own + shared, "SharedSize", shared,
                                                "Containers", users));
        count_item(&kind, own, users > 0);
    }
    kind.bytes = gf_disk_of_images(records);
    return kind;
}

static Kind measure_containers(const GfCall *call, json_t *containers)
{
    Kind kind = {.items = containers};
    size_t at;
    json_t *container;
    json_array_foreach (containers, at, container) {
        json_int_t bytes = gf_disk_of_container(call, gf_json_text_at(container, "Id"));
        json_object_set_new(container, "SizeRw", json_integer(bytes));
        gf_show_container(container);
        count_item(&kind, bytes, gf_matches("running|paused", gf_json_text_at(container, "State")));
    }
    return kind;
}

gboolean gf_serve_disk_usage(GfCall *call, GError **error)
{
    g_autoptr(json_t) records = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    g_autoptr(json_t) own = records ? gf_own_containers(call, error) : NULL;
    g_autoptr(json_t) listed = own ? gf_images_list(call, "", error) : NULL;
    g_autoptr(json_t) measured = listed ? gf_volumes_measure(call, own, error) : NULL;
    if (!measured)
        return FALSE;
    Kind images = measure_images(listed, records, own), containers = measure_containers(call, own);
    Kind volumes = {.items = measured};
    size_t at;
    const json_t *volume;
    json_array_foreach (measured, at, volume)
        count_item(&volumes, json_integer_value(gf_json_at(volume, "UsageData/Size")),
                   json_integer_value(gf_json_at(volume, "UsageData/RefCount")) > 0);
    return gf_call_answer(call, GF_HTTP_OK,
                          json_pack("{s:I, s:O, s:O, s:O, s:[], s:o, s:o, s:o}", "LayersSize",
                                    images.bytes, "Images", listed, "Containers", own, "Volumes",
                                    measured, "BuildCache", "ImageUsage", describe_kind(&images),
                                    "ContainerUsage", describe_kind(&containers), "VolumeUsage",
                                    describe_kind(&volumes)));
}
