#include "docker/owner.h"

#include "base/text.h"
#include "docker/records.h"
#include "ledger/types/lease.h"

#include <string.h>

#define KIND "owner"

void gf_owner_free(GfOwner *owner)
{
    if (!owner)
        return;
    g_free(owner->suffix);
    json_decref(owner->containers);
    json_decref(owner->volumes);
    g_free(owner);
}

static GfOwner *owner_new(json_t *items, gint64 uid)
{
    GfOwner *owner = g_new(GfOwner, 1);
    *owner = (GfOwner){uid, g_strdup(gf_json_text_at(items, "suffix")),
                       json_incref(gf_json_part(items, "containers")),
                       json_incref(gf_json_part(items, "volumes")),
                       json_integer_value(json_object_get(items, "adopted"))};
    return owner;
}

GfOwner *gf_owner_read(int records, gint64 uid, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(records, KIND, error);
    return gf_json_text_at(items, "suffix") ? owner_new(items, uid) : NULL;
}

char *gf_owner_name(const GfOwner *owner, const char *name)
{
    return g_strconcat(name, owner->suffix, NULL);
}

/* Also a suffix that the user had before their records were lost. */
char *gf_owner_hide(const GfOwner *owner, const char *text)
{
    g_autofree char *start = g_strdup_printf(".gf%" PRId64 "-", owner->uid);
    return strstr(text, start) ? gf_docker_drop_suffixes(text) : g_strdup(text);
}

/* What follows the suffix at a name's end: "", or the time of a kept container. Else NULL. */
static const char *after_suffix(const GfOwner *owner, const char *name)
{
    const char *end = name ? strrchr(name, '.') : NULL;
    if (!end || !g_str_has_prefix(end, owner->suffix))
        return NULL;
    end += strlen(owner->suffix);
    return !*end || gf_text_number_between(end, "-", "") > 0 ? end : NULL;
}

gboolean gf_owner_has_name(const GfOwner *owner, const char *name)
{
    return after_suffix(owner, name) != NULL;
}

const char *gf_container_name(const json_t *container)
{
    const char *name = gf_json_text_at(container, "Name");
    size_t at;
    const json_t *each;
    /* A list has the names of links too, as /PARENT/ALIAS. */
    json_array_foreach (json_object_get(container, "Names"), at, each)
        if (json_string_length(each) > 0 && !strchr(json_string_value(each) + 1, '/'))
            name = json_string_value(each);
    return name ? name + (*name == '/') : "";
}

gboolean gf_owner_has_container(const GfOwner *owner, const json_t *container)
{
    const char *id = gf_json_text_at(container, "Id");
    return id && (gf_owner_has_name(owner, gf_container_name(container)) ||
                  json_object_get(owner->containers, id));
}

/* All that the guard has made for the user, and any of root's whose image has that label. */
static json_t *list_labelled(gint64 uid, const GfEngine *engine, const char *version,
                             GError **error)
{
    g_autofree char *label = g_strdup_printf(GF_LABEL_UID "=%" PRId64, uid);
    g_autofree char *filters = gf_engine_filters(json_pack("{s:{s:b}}", "label", label, TRUE));
    return gf_engine_ask(engine, "GET", NULL, error, "%s/containers/json?all=1&%s", version,
                         filters);
}

json_t *gf_owner_list_containers(const GfOwner *owner, const GfEngine *engine, const char *version,
                                 GError **error)
{
    g_autoptr(json_t) list = list_labelled(owner->uid, engine, version, error);
    json_t *own = list ? json_array() : NULL, *item;
    size_t at;
    json_array_foreach (list, at, item)
        if (gf_owner_has_container(owner, item))
            json_array_append(own, item);
    return own;
}

void gf_container_list_nameless(const json_t *container, GPtrArray *names)
{
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(container, "Mounts"), at, mount)
        if (gf_is_container_id(gf_json_text_at(mount, "Name")))
            g_ptr_array_add(names, g_strdup(gf_json_text_at(mount, "Name")));
}

/* No image can label a volume. */
static gboolean was_made_for(gint64 uid, const json_t *volume)
{
    return gf_text_number(gf_json_text_at(volume, "Labels/" GF_LABEL_UID)) == uid &&
           gf_json_at(volume, "Labels/" GF_LABEL_CGROUP);
}

char *gf_owner_volume_name(const GfOwner *owner, const json_t *volume, const GPtrArray *mounted)
{
    const char *name = gf_json_text_at(volume, "Name");
    if (!name || gf_owner_has_name(owner, name))
        return name ? gf_owner_hide(owner, name) : NULL;
    const json_t *listed = json_object_get(owner->volumes, name);
    /* Root may have removed it since, and made another of that name. */
    if (json_is_string(listed))
        return was_made_for(owner->uid, volume) ? g_strdup(json_string_value(listed)) : NULL;
    return listed || gf_strings_contain(mounted, name) ? g_strdup(name) : NULL;
}

char *gf_owner_kept_name(const GfOwner *owner, const json_t *container, gint64 job, gint64 now)
{
    g_autofree char *name = gf_owner_hide(owner, gf_container_name(container));
    return g_strdup_printf("%s.job%" PRId64 "%s-%" PRId64, name, job, owner->suffix, now);
}

gint64 gf_owner_kept_since(const GfOwner *owner, const json_t *container)
{
    const char *end = after_suffix(owner, gf_container_name(container));
    return end && *end ? gf_text_number(end + 1) : 0;
}

/* An image's labels pass to root's containers too, but those have another runtime. */
static gboolean adopt_containers(const GfEngine *engine, GfOwner *owner, GError **error)
{
    g_autoptr(json_t) list = list_labelled(owner->uid, engine, "", error);
    json_object_clear(owner->containers);
    size_t at;
    const json_t *item;
    json_array_foreach (list, at, item) {
        const char *id = gf_json_text_at(item, "Id");
        if (!id || gf_owner_has_container(owner, item))
            continue;
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) details =
            gf_engine_ask(engine, "GET", NULL, &failure, "/containers/%s/json", id);
        if (failure && failure->code != GF_HTTP_NOT_FOUND) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        if (g_strcmp0(gf_json_text_at(details, "HostConfig/Runtime"), GF_RUNTIME_NAME) == 0)
            json_object_set_new(owner->containers, id, json_true());
    }
    return list != NULL;
}

/* After a rollback and a second upgrade, the user may have two volumes of one name. */
static json_t *choose_name(const GfOwner *owner, const char *name, json_t *taken)
{
    g_autofree char *plain = gf_owner_hide(owner, name), *chosen = g_strdup(plain);
    for (int number = 2; json_object_get(taken, chosen); number++)
        gf_replace(&chosen, g_strdup_printf("%s-%d", plain, number));
    json_object_set_new(taken, chosen, json_true());
    return json_string(chosen);
}

static gboolean adopt_volumes(const GfEngine *engine, GfOwner *owner, GError **error)
{
    g_autoptr(json_t) list = gf_engine_ask(engine, "GET", NULL, error, "/volumes");
    g_autoptr(json_t) listed = json_object(), taken = json_object();
    g_autoptr(GPtrArray) none = gf_strings_new(), found = g_ptr_array_new();
    size_t at;
    const json_t *volume;
    json_array_foreach (json_object_get(list, "Volumes"), at, volume) {
        const char *name = gf_json_text_at(volume, "Name");
        g_autofree char *known = gf_owner_volume_name(owner, volume, none);
        if (known) {
            json_object_set_new(taken, known, json_true());
            json_object_set(listed, name, json_object_get(owner->volumes, name));
        } else if (name && was_made_for(owner->uid, volume)) {
            g_ptr_array_add(found, (gpointer)name);
        }
    }
    GF_FOREACH (const char, name, found)
        json_object_set_new(listed, name, choose_name(owner, name, taken));
    json_object_clear(owner->volumes);
    json_object_update(owner->volumes, listed);
    return list != NULL;
}

GfOwner *gf_owner_adopt(const GfEngine *engine, int records, gint64 uid, gint64 stamp,
                        gboolean waits, GError **error)
{
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(records, KIND, waits, error);
    if (!edit)
        return NULL;
    gboolean is_new = !gf_json_text_at(edit->items, "suffix");
    if (is_new)
        json_object_set_new(edit->items, "suffix",
                            json_sprintf(".gf%" PRId64 "-%08x", uid, g_random_int()));
    json_object_set_new(edit->items, "adopted", json_integer(stamp));
    g_autoptr(GfOwner) owner = owner_new(edit->items, uid);
    if (!adopt_containers(engine, owner, error) || !adopt_volumes(engine, owner, error))
        return NULL;
    /* On a full disk, the user must still be able to remove things. */
    return gf_records_save(edit, is_new ? error : NULL) || !is_new ? g_steal_pointer(&owner) : NULL;
}

gboolean gf_owner_note_volumes(int records, const GPtrArray *names, gboolean exist, GError **error)
{
    if (names->len == 0)
        return TRUE;
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(records, KIND, TRUE, error);
    if (!edit)
        return FALSE;
    json_t *volumes = gf_json_part(edit->items, "volumes");
    size_t before = json_object_size(volumes);
    GF_FOREACH (const char, name, names)
        if (!exist)
            json_object_del(volumes, name);
        else if (!json_object_get(volumes, name))
            json_object_set_new(volumes, name, json_true());
    return json_object_size(volumes) == before || gf_records_save(edit, error);
}
