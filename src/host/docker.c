#include "host/docker.h"

#include "base/record.h"
#include "base/text.h"
#include "host/file.h"

#include <glob.h>

static char *read_json_text(const char *path, const char *key)
{
    g_autoptr(json_t) object = json_load_file(path, 0, NULL);
    return g_strdup(gf_json_text_at(object, key));
}

char *gf_docker_containers_folder(const char *root)
{
    g_autofree char *daemon = gf_root_path(root, GF_DOCKER_SETTINGS);
    g_autofree char *data = read_json_text(daemon, "data-root");
    return gf_root_path(root, "%s/containers", data ? data : "/var/lib/docker");
}

char *gf_docker_drop_suffixes(const char *text)
{
    g_autoptr(GRegex) suffix = g_regex_new("\\.gf\\d+-[0-9a-f]{8}(-\\d+)?", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(suffix, text, -1, 0, "", 0, NULL);
}

static char *read_container_text(const char *root, const char *id, const char *file,
                                 const char *key)
{
    g_autofree char *folder = gf_docker_containers_folder(root);
    g_autofree char *record = g_build_filename(folder, id, file, NULL);
    return read_json_text(record, key);
}

char *gf_docker_container_name(const char *root, const char *id)
{
    g_autofree char *name = read_container_text(root, id, "config.v2.json", "Name");
    return name ? gf_docker_drop_suffixes(name + (*name == '/')) : NULL;
}

/* The number in the pattern's first group, or GF_UNKNOWN. `text` may be NULL. */
static gint64 match_number(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *digits =
        text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return gf_text_number(digits);
}

gint64 gf_docker_container_starter(const char *root, const char *id, gint64 pid)
{
    /* This comes first, as a user can name a cgroup of their own after another's container. */
    g_autofree char *cgroups = gf_root_read(root, "/proc/%" PRId64 "/cgroup", pid);
    gint64 uid = match_number("^[^:]*:[^:]*:/user\\.slice/user-(\\d+)\\.slice/", cgroups);
    g_autofree char *name = read_container_text(root, id, "config.v2.json", "Name");
    return uid != GF_UNKNOWN ? uid : match_number("\\.gf(\\d+)-[0-9a-f]{8}", name);
}

gboolean gf_docker_container_restarts(const char *root, const char *id)
{
    g_autofree char *policy =
        read_container_text(root, id, "hostconfig.json", "RestartPolicy/Name");
    return gf_text_list_has("always,unless-stopped,on-failure", policy ? policy : "no");
}

char *gf_docker_find_flag(const char *root, const char *flag)
{
    g_autofree char *pattern = gf_root_path(
        root, "/etc/{systemd/system/docker.service{,.d/*.conf},{default,sysconfig}/docker}");
    g_autofree char *uncommented = g_strconcat("^[^#;\n]*", flag, NULL);
    glob_t files = {0};
    (void)glob(pattern, GLOB_BRACE, NULL, &files);
    char *found = NULL;
    for (size_t i = 0; !found && i < files.gl_pathc; i++) {
        g_autofree char *text = gf_root_read("", "%s", files.gl_pathv[i]);
        if (text && g_regex_match_simple(uncommented, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
            found = g_strdup(files.gl_pathv[i]);
    }
    globfree(&files);
    return found;
}
