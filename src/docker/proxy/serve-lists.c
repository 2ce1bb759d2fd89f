/* What takes in all of a user's containers: `docker ps`, `container prune` and `events`. */
#include "base/text.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/filters.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/own.h"
#include "docker/proxy/schema.h"
#include "docker/proxy/show.h"
#include "docker/records.h"

/* The engine's `since` and `before` would find anyone's container. */
static gboolean name_by_id(const GfCall *call, json_t *filters, const char *filter, GError **error)
{
    g_autoptr(json_t) ids = json_object();
    const char *name;
    const json_t *unused;
    json_object_foreach (json_object_get(filters, filter), name, unused) {
        g_autoptr(json_t) container = gf_own_container(call, name, error);
        if (!container)
            return FALSE;
        json_object_set_new(ids, gf_json_text_at(container, "Id"), json_true());
    }
    return json_object_size(ids) == 0 || json_object_set(filters, filter, ids) == 0;
}

/* Programs such as Compose find their containers by label, and would start a kept one. */
static gboolean is_listed(const GfOwner *owner, const json_t *container, const json_t *filters,
                          gboolean by_label)
{
    if (!gf_owner_has_container(owner, container) ||
        (by_label && gf_owner_kept_since(owner, container)))
        return FALSE;
    g_autofree char *name = gf_owner_hide(owner, gf_container_name(container));
    g_autofree char *path = g_strconcat("/", name, NULL);
    return (gf_filters_match(filters, "name", name) || gf_filters_match(filters, "name", path)) &&
           gf_filters_match(filters, "id", gf_json_text_at(container, "Id"));
}

gboolean gf_serve_list(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), ours = json_object();
    if (!filters || !name_by_id(call, filters, "since", error) ||
        !name_by_id(call, filters, "before", error))
        return FALSE;
    gboolean by_label = json_object_size(json_object_get(filters, "label")) > 0;
    gf_filters_move(filters, "name", ours);
    gf_filters_move(filters, "id", ours);
    gf_filters_move(filters, "network", ours);
    gf_filters_move(filters, "publish", ours);
    gf_filters_add_engine_names(filters, "volume", call->owner);
    gf_images_filter_by_id(call, filters, "ancestor");
    gf_filters_write(call, gf_requester_narrow(call->who, filters));

    gint64 limit = gf_text_number(gf_call_parameter(call, "limit"));
    if (limit > 0)
        gf_call_set_parameter(call, "all", "1");
    /* The engine no longer reads the last two. */
    json_object_del(call->query, "limit");
    json_object_del(call->query, "since");
    json_object_del(call->query, "before");

    g_autoptr(json_t) all = gf_call_ask(call, error);
    g_autoptr(json_t) plans = gf_records_read(call->records, GF_NETWORK_PLANS, NULL);
    json_t *listed = all ? json_array() : NULL, *container;
    size_t at;
    json_array_foreach (all, at, container) {
        gf_network_plans_show(plans, container);
        if ((limit > 0 && (gint64)json_array_size(listed) == limit) ||
            !is_listed(call->owner, container, ours, by_label) ||
            !gf_network_plans_match(call->owner, ours, container))
            continue;
        gf_show_container(container);
        json_array_append(listed, container);
    }
    return gf_call_answer(call, GF_HTTP_OK, listed);
}

/* Without force, the engine leaves a container that has started meanwhile. */
gboolean gf_serve_prune(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error), removed = json_array();
    if (!filters || !gf_filters_check_prune(filters, "label,label!,until", error))
        return FALSE;
    g_autoptr(json_t) containers = gf_own_containers(call, error);
    if (!containers)
        return FALSE;
    json_int_t freed = 0;
    size_t at;
    const json_t *container;
    json_array_foreach (containers, at, container) {
        const char *id = gf_json_text_at(container, "Id");
        if (!gf_matches("created|exited|dead", gf_json_text_at(container, "State")) ||
            !gf_filters_allow_prune(filters, json_object_get(container, "Labels"),
                                    json_integer_value(json_object_get(container, "Created"))))
            continue;
        if (!gf_volumes_keep_nameless(call, container, error))
            return FALSE;
        gint64 bytes = gf_disk_of_container(call, id);
        g_autoptr(json_t) answer =
            gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/containers/%s", id);
        if (answer) {
            json_array_append_new(removed, json_string(id));
            freed += bytes;
        }
    }
    return gf_call_answer(
        call, GF_HTTP_OK,
        json_pack("{s:O, s:I}", "ContainersDeleted", removed, "SpaceReclaimed", freed));
}

/* The engine sets the attribute `name` after it has copied the labels. */
static gboolean is_own_event(const GfCall *call, json_t *event)
{
    const GfOwner *owner = call->owner;
    const char *type = gf_json_text_at(event, "Type"), *id = gf_json_text_at(event, "Actor/ID");
    gboolean is_named = gf_owner_has_name(owner, gf_json_text_at(event, "Actor/Attributes/name"));
    if (!type || !id)
        return FALSE;
    gf_images_show_name(event);
    if (g_str_equal(type, "container"))
        return is_named || json_object_get(owner->containers, id);
    if (g_str_equal(type, "volume"))
        return gf_owner_has_name(owner, id);
    return g_str_equal(type, "network") && is_named;
}

/* The engine's filters match the start of a name, so they need no suffix. */
gboolean gf_serve_events(GfCall *call, GError **error)
{
    g_autoptr(json_t) filters = gf_filters_read(call, error);
    gf_images_filter_by_id(call, filters, "image");
    if (filters)
        gf_filters_write(call, filters);
    return filters && gf_call_pass_lines(call, is_own_event, error);
}
