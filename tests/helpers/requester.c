#include "requester.h"

#include <string.h>

GfRequester *requester_new(void)
{
    g_autoptr(json_t) greeting = json_loads(
        "{\"caller\": {\"node\": \"n1\", \"job\": 7, \"uid\": 2001, \"gid\": 2001, \"cgroup\": "
        "\"/a/b/c\"},"
        "\"settings\": {}, \"entry\": {\"node\": \"n1\", \"job\": 7, \"cards\": ["
        "{\"gpu\": {\"vendor\": \"nvidia\", \"device\": \"/dev/nvidia4\", \"uuid\": \"GPU-4\"}},"
        "{\"gpu\": {\"vendor\": \"nvidia\", \"device\": \"/dev/nvidia-caps/nvidia-cap9\","
        "\"parent\": \"/dev/nvidia4\", \"gpu_instance\": 2, \"compute_instance\": 1}}]}}",
        0, NULL);
    g_autoptr(GError) error = NULL;
    GfRequester *who = gf_record_from_json(&gf_requester_type, greeting, &error);
    g_assert_no_error(error);
    return who;
}

void assert_is_harmless(const json_t *request)
{
    static const char *const powers[] = {"Privileged",   "PidMode",      "Binds",
                                         "CgroupParent", "Devices",      "DeviceRequests",
                                         "GroupAdd",     "RestartPolicy"};
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(request, "HostConfig"), key, value)
        for (size_t i = 0; i < G_N_ELEMENTS(powers); i++)
            g_assert_cmpint(g_ascii_strcasecmp(key, powers[i]), !=, 0);
    size_t at;
    json_array_foreach (gf_json_at(request, "HostConfig/Mounts"), at, value) {
        const char *source = gf_json_text_at(value, "Source");
        g_assert_true(!source || !strchr(source, '/'));
        g_assert_cmpstr(gf_json_text_at(value, "Type"), !=, "bind");
    }
    json_array_foreach (gf_json_at(request, "HostConfig/CapAdd"), at, value)
        g_assert_true(g_regex_match_simple(
            "^(CAP_)?(CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|SET[GU]ID|SETFCAP|SYS_CHROOT)$",
            json_string_value(value), G_REGEX_CASELESS, 0));
    g_assert_cmpstr(gf_json_text_at(request, "HostConfig/Runtime"), ==, "gpufence");
    g_assert_cmpstr(gf_json_text_at(request, "HostConfig/IpcMode"), !=, "host");
}
