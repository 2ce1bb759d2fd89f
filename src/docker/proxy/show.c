#include "docker/proxy/show.h"

#include "docker/proxy/handlers.h"
#include "docker/proxy/images/images.h"

#include <string.h>

static json_t *show(const GfOwner *owner, json_t *value, gboolean has_labels)
{
    const char *key, *text = json_string_value(value);
    size_t at;
    json_t *part;
    if (text && strlen(text) == json_string_length(value)) {
        g_autofree char *hidden = gf_owner_hide(owner, text);
        return json_string_nocheck(hidden);
    }
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref(value);

    json_t *copy = json_is_array(value) ? json_array() : json_object();
    json_array_foreach (value, at, part)
        json_array_append_new(copy, show(owner, part, FALSE));
    json_object_foreach (value, key, part) {
        if (has_labels && g_str_has_prefix(key, GF_LABEL_PREFIX))
            continue;
        g_autofree char *hidden = gf_owner_hide(owner, key);
        json_object_set_new_nocheck(
            copy, hidden,
            show(owner, part, g_str_equal(key, "Labels") || g_str_equal(key, "Attributes")));
    }
    return copy;
}

json_t *gf_show(const GfOwner *owner, json_t *answer)
{
    return show(owner, answer, FALSE);
}

/* The engine knows only the tmpfs that holds each one's place. */
static void show_binds(json_t *mounts, const char *target_key, const GPtrArray *binds)
{
    size_t at;
    json_t *mount;
    json_array_foreach (mounts, at, mount) {
        GF_FOREACH (const GfBind, bind, binds) {
            if (g_strcmp0(gf_json_text_at(mount, target_key), bind->target) != 0)
                continue;
            gboolean has_rw = json_object_get(mount, "RW") != NULL;
            json_object_update_new(mount, json_pack("{s:s, s:s, s:b}", "Type", "bind", "Source",
                                                    bind->source, has_rw ? "RW" : "ReadOnly",
                                                    has_rw != bind->read_only));
        }
    }
}

void gf_show_container(json_t *container)
{
    g_autoptr(GPtrArray) binds = gf_container_binds(container);
    gf_images_show_name(container);
    show_binds(json_object_get(container, "Mounts"), "Destination", binds);
    show_binds(gf_json_at(container, "HostConfig/Mounts"), "Target", binds);
}
