/*
 * The engine acts as root on any path that it is given, so it is given none of the node's. For each
 * bind it gets an empty tmpfs at the target, and the lease tells the runtime what to put there.
 */
#include "docker/proxy/containers/create.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/proxy/containers/fields.h"

#include <limits.h>
#include <string.h>

#define MAX_MOUNTS 128

static char *clean_target(const char *target, GError **error)
{
    gboolean is_path = target && g_path_is_absolute(target) && strlen(target) < PATH_MAX;
    g_autofree char *clean = is_path ? gf_path_clean(target) : NULL;
    if (clean && gf_path_takes_mounts(clean))
        return g_steal_pointer(&clean);
    g_autofree char *shown = gf_text_clip(target ? target : "");
    gf_refuse(error,
              "-v onto \"%s\" is refused; give an absolute path outside /dev, /proc and /sys",
              shown);
    return NULL;
}

/* The options z and Z would have root relabel the files, so they do nothing. */
static gboolean read_options(const char *text, json_t *mount, GError **error)
{
    g_autoptr(GPtrArray) options = gf_text_words(text, ",");
    GF_FOREACH (const char, option, options) {
        if (g_str_equal(option, "ro"))
            json_object_set_new(mount, "ReadOnly", json_true());
        else if (g_str_equal(option, "nocopy"))
            json_object_set_new(gf_json_part(mount, "VolumeOptions"), "NoCopy", json_true());
        else if (!gf_matches("rw|z|Z|r?private|cached|delegated|consistent", option))
            return gf_refuse(error, "-v with the option %s is refused; use ro or rw", option);
    }
    return TRUE;
}

/* From [SOURCE:]TARGET[:OPTIONS] to the form that --mount gives. */
static json_t *parse_short_form(const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    if (!parts[0] || !parts[1])
        return json_pack("{s:s, s:s}", "Type", "volume", "Target", text);
    g_autoptr(json_t) mount =
        json_pack("{s:s, s:s, s:s, s:{s:b}}", "Type", *text == '/' ? "bind" : "volume", "Source",
                  parts[0], "Target", parts[1], "BindOptions", "CreateMountpoint", TRUE);
    return read_options(parts[2], mount, error) ? g_steal_pointer(&mount) : NULL;
}

static gboolean take_bind(json_t *mount, const char *target, GfLease *lease, GError **error)
{
    const char *source = gf_json_text_at(mount, "Source");
    if (!source || !g_path_is_absolute(source) || strlen(source) >= PATH_MAX)
        return gf_refuse(error, "--mount onto %s is refused; give an absolute path as its source",
                         target);
    GfBind *bind = gf_record_append(lease->binds, &gf_bind_type);
    bind->source = gf_path_clean(source);
    bind->target = g_strdup(target);
    bind->read_only = json_is_true(json_object_get(mount, "ReadOnly"));
    bind->make_source = json_is_true(gf_json_at(mount, "BindOptions/CreateMountpoint"));
    json_object_clear(mount);
    return json_object_set_new(mount, "Type", json_string("tmpfs")) == 0;
}

static gboolean take_mount(json_t *mount, GfLease *lease, GError **error)
{
    g_autofree char *target = clean_target(gf_json_text_at(mount, "Target"), error);
    const char *source = gf_json_text_at(mount, "Source");
    if (!target)
        return FALSE;
    if (g_strcmp0(gf_json_text_at(mount, "Type"), "bind") == 0) {
        if (!take_bind(mount, target, lease, error))
            return FALSE;
    } else if (source && !gf_matches("|" GF_NAME_PATTERN, source)) {
        g_autofree char *shown = gf_text_clip(source);
        return gf_refuse(error, "-v %s is refused; give an absolute path, or a volume's name",
                         shown);
    }
    if (json_is_true(gf_json_at(mount, "VolumeOptions/NoCopy")))
        gf_strings_add_once(lease->unfilled, target);
    json_object_del(mount, "BindOptions");
    return json_object_set_new(mount, "Target", json_string(target)) == 0;
}

static gboolean check_targets(json_t *targets, GError **error)
{
    const char *target;
    const json_t *unused;
    json_object_foreach (targets, target, unused) {
        g_autofree char *clean = clean_target(target, error);
        if (!clean)
            return FALSE;
    }
    return TRUE;
}

gboolean gf_create_take_mounts(json_t *request, json_t *host, GfLease *lease, GError **error)
{
    json_t *volumes = json_object_get(request, "Volumes"), *tmpfs = json_object_get(host, "Tmpfs");
    json_t *binds = json_object_get(host, "Binds"), *item;
    g_autoptr(json_t) mounts = json_array();
    json_array_extend(mounts, json_object_get(host, "Mounts"));
    if (json_array_size(mounts) + json_array_size(binds) > MAX_MOUNTS ||
        json_object_size(volumes) + json_object_size(tmpfs) > MAX_MOUNTS)
        return gf_refuse(error, "-v is refused over %d times; mount a folder above them",
                         MAX_MOUNTS);

    size_t at;
    json_array_foreach (binds, at, item)
        if (json_array_append_new(mounts, parse_short_form(json_string_value(item), error)) != 0)
            return FALSE;
    json_array_foreach (mounts, at, item)
        if (!take_mount(item, lease, error))
            return FALSE;
    json_object_del(host, "Binds");
    json_object_set(host, "Mounts", mounts);
    return check_targets(volumes, error) && check_targets(tmpfs, error);
}
