#include "collect/docker.h"

#include "collect/file.h"
#include "model/record.h"

static char *read_json_text(const char *path, const char *key)
{
    g_autoptr(json_t) object = json_load_file(path, 0, NULL);
    return g_strdup(json_string_value(json_object_get(object, key)));
}

char *gf_docker_containers_folder(const char *root)
{
    g_autofree char *daemon = gf_root_path(root, "/etc/docker/daemon.json");
    g_autofree char *data = read_json_text(daemon, "data-root");
    return gf_root_path(root, "%s/containers", data ? data : "/var/lib/docker");
}

char *gf_docker_container_name(const char *root, const char *id)
{
    g_autofree char *folder = gf_docker_containers_folder(root);
    g_autofree char *record = g_build_filename(folder, id, "config.v2.json", NULL);
    g_autofree char *name = read_json_text(record, "Name");
    return name ? g_strdup(name + (*name == '/')) : NULL;
}
