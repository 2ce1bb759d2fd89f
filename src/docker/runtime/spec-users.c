#include "docker/runtime/spec-users.h"

#include "base/path.h"
#include "base/text.h"
#include "docker/runtime/spec.h"

#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#define MAX_IMAGE_GROUPS 1024

static void map_tmpfs(json_t *options, const GfUserMap *map, const GfCaller *caller, GfIdKind kind)
{
    const char *key = kind == GF_UIDS ? "uid=" : "gid=";
    gint64 owner = gf_user_map_outside(map, caller, kind, 0);
    for (size_t i = json_array_size(options); i-- > 0;) {
        const char *option = json_string_value(json_array_get(options, i));
        if (!option || !g_str_has_prefix(option, key))
            continue;
        gint64 id = gf_user_map_outside(map, caller, kind, gf_text_number_between(option, key, ""));
        owner = id == GF_UNKNOWN ? owner : id;
        json_array_remove(options, i);
    }
    json_array_append_new(options, json_sprintf("%s%" PRId64, key, owner));
}

void gf_spec_users_map(json_t *spec, const GfIdentity *identity)
{
    if (identity->namespace < 0)
        return;
    g_autofree char *namespace = g_strdup_printf("/proc/%d/fd/%d", getpid(), identity->namespace);
    gf_spec_add_bind(spec, namespace, GF_ENTER_USERS, "ro");
    json_t *filter = gf_json_at(spec, "linux/seccomp"), *mount;
    if (g_strcmp0(gf_json_text_at(filter, "defaultAction"), "SCMP_ACT_ALLOW") != 0)
        json_array_append_new(json_object_get(filter, "syscalls"),
                              json_pack("{s:[s], s:s, s:[{s:i, s:i, s:s}]}", "names", "setns",
                                        "action", "SCMP_ACT_ALLOW", "args", "index", 1, "value",
                                        CLONE_NEWUSER, "op", "SCMP_CMP_EQ"));
    size_t at;
    json_array_foreach (json_object_get(spec, "mounts"), at, mount) {
        const char *target = gf_json_text_at(mount, "destination");
        if (g_strcmp0(gf_json_text_at(mount, "type"), "tmpfs") != 0 || !target ||
            !gf_path_takes_mounts(target))
            continue;
        map_tmpfs(json_object_get(mount, "options"), identity->map, identity->caller, GF_UIDS);
        map_tmpfs(json_object_get(mount, "options"), identity->map, identity->caller, GF_GIDS);
    }
}

/* Less those that --cap-drop has taken. */
static guint mask_capabilities(const json_t *asked)
{
    guint mask = 0;
    size_t at;
    const json_t *name;
    json_array_foreach (gf_json_at(asked, "capabilities/bounding"), at, name)
        mask |= gf_user_map_capability(json_string_value(name));
    return mask;
}

static void set_default(json_t *process, const char *name, const char *value)
{
    g_autofree char *start = g_strconcat(name, "=", NULL);
    json_t *environment = json_object_get(process, "env"), *variable;
    size_t at;
    json_array_foreach (environment, at, variable)
        if (g_str_has_prefix(json_string_value(variable), start))
            return;
    json_array_append_new(environment, json_sprintf("%s%s", start, value));
}

/* Takes `option`. */
static void tell_enter(json_t *process, json_t *option)
{
    size_t at;
    json_t *word;
    json_array_foreach (option, at, word)
        json_array_insert(json_object_get(process, "args"), 1 + at, word);
    json_decref(option);
    set_default(process, "HOME", GF_ENTER_NO_HOME);
}

static void add_group(GfCaller *caller, gint64 gid)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, gid);
    if (gid != GF_UNKNOWN)
        gf_strings_add_once(caller->groups, number);
}

static void add_groups(const json_t *asked, const GfUserMap *map, GfCaller *caller)
{
    /* Or a change of gid would shed it, and a file can be closed to just that group. */
    add_group(caller, caller->gid);
    size_t at;
    const json_t *group;
    json_array_foreach (gf_json_at(asked, "user/additionalGids"), at, group)
        if (at < MAX_IMAGE_GROUPS)
            add_group(caller, gf_user_map_outside(map, caller, GF_GIDS, json_integer_value(group)));
}

static void stay_caller(json_t *process, const char *note, const GfCaller *caller)
{
    g_autofree char *printable = gf_text_printable(note);
    const struct passwd *user = getpwuid((uid_t)caller->uid);
    tell_enter(process, json_pack("[s, s]", "--caller", printable));
    if (user)
        set_default(process, "USER", user->pw_name);
}

gboolean gf_spec_users_apply(json_t *process, const json_t *asked, const GfUsers *users,
                             GfCaller *caller, GError **error)
{
    const GfUserMap *map = users->map;
    json_int_t uid = json_integer_value(gf_json_at(asked, "user/uid"));
    json_int_t gid = json_integer_value(gf_json_at(asked, "user/gid"));
    if (!map || map->kind == GF_USERS_CALLER)
        return TRUE;
    if (map->kind == GF_USERS_FALLBACK) {
        const char *note = uid == map->uid ? "" : "this runs as you, as all in this container does";
        stay_caller(process, users->note ? users->note : note, caller);
        return TRUE;
    }
    if (gf_user_map_outside(map, caller, GF_UIDS, uid) == GF_UNKNOWN ||
        gf_user_map_outside(map, caller, GF_GIDS, gid) == GF_UNKNOWN)
        return gf_fail(error, "--user %lld:%lld is refused; give ids below %d", uid, gid,
                       GF_IDS_MAPPED);

    json_int_t owner = gf_ids_owner(map->first);
    json_object_set_new(process, "user", json_pack("{s:I, s:I}", "uid", owner, "gid", owner));
    tell_enter(process,
               json_pack("[s, o, o, o]", "--user", json_sprintf("%lld", uid),
                         json_sprintf("%lld", gid), json_sprintf("%u", mask_capabilities(asked))));
    add_groups(asked, map, caller);
    return TRUE;
}
