#include "docker/runtime/spec.h"

#include "fence/containers.h"

#include <sys/resource.h>

static const json_t *find_by(const json_t *list, const char *key, const char *value)
{
    size_t at;
    const json_t *item;
    json_array_foreach (list, at, item)
        if (g_strcmp0(gf_json_text_at(item, key), value) == 0)
            return item;
    return NULL;
}

gboolean gf_spec_check(const json_t *spec, const GfGuardSettings *settings, GError **error)
{
    static const char *const own[] = {"pid", "ipc", "uts", "mount"};
    const json_t *namespaces = gf_json_at(spec, "linux/namespaces");
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        const json_t *namespace = find_by(namespaces, "type", own[i]);
        if (!namespace || json_string_length(json_object_get(namespace, "path")) > 0)
            return gf_fail(error, "a shared %s namespace is refused; leave that option out",
                           own[i]);
    }
    if (!find_by(namespaces, "type", "network") && !settings->host_network)
        return gf_fail(error, "--network host is refused; publish ports with -p");
    return !find_by(namespaces, "type", "user") ||
           gf_fail(
               error,
               "the guard does not work with the engine's userns-remap; tell the administrators");
}

/* As runtime/spec-file.h has them. */
static json_t *limit_value(guint64 value)
{
    return json_integer(value > G_MAXINT64 ? -1 : (json_int_t)value);
}

/* What is asked for, or else the engine's own; but never more than the job has. */
static json_t *confine_limits(const json_t *asked, const GfCaller *caller)
{
    json_t *limits = json_array();
    for (guint resource = 0; gf_limit_names[resource]; resource++) {
        g_autofree char *type = g_strconcat("RLIMIT_", gf_limit_names[resource], NULL);
        const json_t *request = find_by(asked, "type", type);
        struct rlimit limit = {0};
        guint64 most = 0;
        getrlimit(resource, &limit);
        gf_caller_limit(caller, gf_limit_names[resource], &most);
        if (request)
            limit = (struct rlimit){(rlim_t)json_integer_value(json_object_get(request, "soft")),
                                    (rlim_t)json_integer_value(json_object_get(request, "hard"))};
        json_array_append_new(limits, json_pack("{s:s, s:o, s:o}", "type", type, "soft",
                                                limit_value(MIN(limit.rlim_cur, most)), "hard",
                                                limit_value(MIN(limit.rlim_max, most))));
    }
    return limits;
}

void gf_spec_confine_process(json_t *process, const GfContainerGpus *given)
{
    const GfCaller *caller = given->lease->caller;
    json_int_t gid = json_integer_value(gf_json_at(process, "user/gid"));
    const char *folder = gf_json_text_at(process, "cwd");
    /*
     * The runtime would enter the folder as root, past any on the way that is closed to the user.
     */
    json_t *words = json_pack("[s, s]", GF_ENTER, folder ? folder : "/");
    json_array_extend(words, json_object_get(process, "args"));
    json_object_update_new(
        process,
        json_pack("{s:{s:I, s:I}, s:{s:[], s:[], s:[], s:[], s:[]}, s:b, s:s, s:o, s:o, s:o}",
                  "user", "uid", (json_int_t)caller->uid, "gid",
                  gf_caller_has_group(caller, gid) ? gid : (json_int_t)caller->gid, "capabilities",
                  "bounding", "effective", "inheritable", "permitted", "ambient", "noNewPrivileges",
                  TRUE, "cwd", "/", "args", words, "env",
                  gf_container_gpus_environment(given, json_object_get(process, "env")), "rlimits",
                  confine_limits(json_object_get(process, "rlimits"), caller)));
}

void gf_spec_confine(json_t *spec, const GfContainerGpus *given)
{
    gf_spec_confine_process(gf_json_part(spec, "process"), given);
    json_t *system = gf_json_part(spec, "linux");
    g_autofree char *cgroup = gf_lease_cgroup(given->lease);
    json_object_set_new(system, "cgroupsPath", json_sprintf("%s/" GF_CONTAINER_LEAF, cgroup));
    json_object_del(system, "devices");
    /* Without a relay, NAT keeps a low source port low, and NFS takes that for root's word. */
    if (!given->lease->has_network_plan)
        json_object_del(json_object_get(system, "sysctl"), "net.ipv4.ip_unprivileged_port_start");
}

static void append_to(json_t *object, const char *key, json_t *item)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

void gf_spec_add_bind(json_t *spec, const char *source, const char *target, const char *option)
{
    append_to(spec, "mounts",
              json_pack("{s:s, s:s, s:s, s:[s, s, s]}", "type", "bind", "source", source,
                        "destination", target, "options", "bind", "nosuid", option));
}

void gf_spec_add_prestart_hook(json_t *spec, const char *program)
{
    g_auto(GStrv) variables = g_get_environ();
    json_t *environment = json_array();
    for (char **variable = variables; *variable; variable++)
        json_array_append_new(environment, gf_json_text(*variable));
    append_to(gf_json_part(spec, "hooks"), "prestart",
              json_pack("{s:s, s:[s, s], s:o}", "path", program, "args", program, "prestart", "env",
                        environment));
}
