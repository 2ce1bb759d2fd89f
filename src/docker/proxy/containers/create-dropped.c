/* Options that guides prescribe, and that a container can do without: it gets a warning instead. */
#include "docker/proxy/containers/create.h"

#include "base/text.h"
#include "ledger/types/user-map.h"

void gf_create_warn(json_t *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = gf_text_printable(text);
    json_array_append_new(warnings, json_sprintf("gpufence: %s", printable));
}

static void warn_of(json_t *warnings, const char *option, const char *value, const char *reason)
{
    g_autofree char *shown = gf_text_clip(value);
    gf_create_warn(warnings, "%s %s is left out, as %s", option, shown, reason);
}

static void drop_runtime(const GfLease *lease, const json_t *host, json_t *warnings)
{
    const char *name = gf_json_text_at(host, "Runtime");
    if (gf_text_list_has("nvidia,amd", name ? name : ""))
        warn_of(warnings, "--runtime", name,
                lease->gpus->len > 0 ? "the container has the job's GPUs without it"
                                     : "the container has no GPU; ask Slurm for one with --gres");
}

/* After --cap-drop ALL, the container's root can have some of its usual ones back. */
static void drop_capabilities(const GfLease *lease, json_t *host, json_t *warnings)
{
    json_t *kept = json_array(), *name;
    size_t at;
    json_array_foreach (json_object_get(host, "CapAdd"), at, name) {
        if (lease->as_image_user && gf_user_map_capability(json_string_value(name)))
            json_array_append(kept, name);
        else
            warn_of(warnings, "--cap-add", json_string_value(name),
                    "a container has no power on the node beyond your own");
    }
    json_object_set_new(host, "CapAdd", kept);
}

void gf_create_drop_options(const GfRequester *who, const GfLease *lease, json_t *host,
                            json_t *warnings)
{
    drop_runtime(lease, host, warnings);
    drop_capabilities(lease, host, warnings);
    const char *policy = gf_json_text_at(host, "RestartPolicy/Name");
    if (policy && *policy && !g_str_equal(policy, "no"))
        warn_of(warnings, "--restart", policy, "a container ends with its job");

    size_t at;
    const json_t *item;
    json_array_foreach (json_object_get(host, "SecurityOpt"), at, item)
        if (!g_str_has_prefix(json_string_value(item), "no-new-privileges"))
            warn_of(warnings, "--security-opt", json_string_value(item),
                    "the engine's confinement applies to every container");
    json_array_foreach (json_object_get(host, "GroupAdd"), at, item)
        if (gf_requester_group(who, json_string_value(item)) == GF_UNKNOWN)
            warn_of(warnings, "--group-add", json_string_value(item),
                    "you are not in that group on the node; the container has all of yours");

    static const char *const fields[] = {"Runtime", "RestartPolicy", "SecurityOpt", "GroupAdd"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_del(host, fields[i]);
    if (g_strcmp0(gf_json_text_at(host, "LogConfig/Type"), "journald") == 0) {
        warn_of(warnings, "--log-driver", "journald", "the journal is the node's; use docker logs");
        json_object_del(host, "LogConfig");
    }
}
