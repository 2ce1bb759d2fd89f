/* The routes that take more than passing on. Each answers the client, unless it fails. */
#pragma once

#include "docker/proxy/call.h"

gboolean gf_serve_list(GfCall *call, GError **error);
gboolean gf_serve_prune(GfCall *call, GError **error);
gboolean gf_serve_events(GfCall *call, GError **error);

gboolean gf_serve_create(GfCall *call, GError **error);
gboolean gf_serve_start(GfCall *call, GError **error);
gboolean gf_serve_inspect(GfCall *call, GError **error);
gboolean gf_serve_rename(GfCall *call, GError **error);
gboolean gf_serve_remove(GfCall *call, GError **error);
gboolean gf_serve_wait(GfCall *call, GError **error);
gboolean gf_serve_stats(GfCall *call, GError **error);
gboolean gf_serve_exec(GfCall *call, GError **error);
/* The GfBind of each mount of the node's that a container has. */
GPtrArray *gf_container_binds(const json_t *details);

/* It reads the body of a PUT itself. */
gboolean gf_serve_copy(GfCall *call, GError **error);
gboolean gf_serve_copy_as_user(GfCall *call, GError **error);
gboolean gf_serve_copy_from_export(GfCall *call, GError **error);
gboolean gf_serve_export(GfCall *call, GError **error);
/* The item of the container's "Mounts" for the volume that a clean path is in; or NULL. */
const json_t *gf_copy_find_volume(const GfCall *call, const char *path);
/* Fails if a clean path is in a bind, which is not there while the container does not run. */
gboolean gf_copy_check_path(const GfCall *call, const char *path, GError **error);
/* Begins the answer to a copy outwards, with what gf_path_status() has made. */
gboolean gf_copy_send_head(const GfCall *call, const json_t *status);

gboolean gf_serve_volume_create(GfCall *call, GError **error);
gboolean gf_serve_volume_list(GfCall *call, GError **error);
gboolean gf_serve_volume_inspect(GfCall *call, GError **error);
gboolean gf_serve_volume_remove(GfCall *call, GError **error);
gboolean gf_serve_volume_prune(GfCall *call, GError **error);
/* Gives a new container's named volumes the engine's names. */
gboolean gf_volumes_claim(const GfCall *call, GError **error);
/* The user's volumes, each with its size and the number of `containers` that mount it. */
json_t *gf_volumes_measure(const GfCall *call, const json_t *containers, GError **error);
/* Records a container's nameless volumes as the user's, before it is removed without them. */
gboolean gf_volumes_keep_nameless(const GfCall *call, const json_t *container, GError **error);

gboolean gf_serve_network_list(GfCall *call, GError **error);
gboolean gf_serve_network_inspect(GfCall *call, GError **error);
gboolean gf_serve_network_create(GfCall *call, GError **error);
gboolean gf_serve_network_remove(GfCall *call, GError **error);
gboolean gf_serve_network_prune(GfCall *call, GError **error);
gboolean gf_serve_network_connect(GfCall *call, GError **error);
gboolean gf_serve_network_disconnect(GfCall *call, GError **error);

/* It reads the body itself. */
gboolean gf_serve_build(GfCall *call, GError **error);
gboolean gf_serve_build_prune(GfCall *call, GError **error);

gboolean gf_serve_info(GfCall *call, GError **error);
gboolean gf_serve_disk_usage(GfCall *call, GError **error);

gboolean gf_serve_image_list(GfCall *call, GError **error);
gboolean gf_serve_image_inspect(GfCall *call, GError **error);
gboolean gf_serve_image_history(GfCall *call, GError **error);
gboolean gf_serve_image_tag(GfCall *call, GError **error);
gboolean gf_serve_image_save(GfCall *call, GError **error);
/* It reads the body itself. */
gboolean gf_serve_image_load(GfCall *call, GError **error);
gboolean gf_serve_image_remove(GfCall *call, GError **error);
gboolean gf_serve_image_prune(GfCall *call, GError **error);

gboolean gf_serve_pull(GfCall *call, GError **error);
gboolean gf_serve_push(GfCall *call, GError **error);
gboolean gf_serve_login(GfCall *call, GError **error);
gboolean gf_serve_distribution(GfCall *call, GError **error);
