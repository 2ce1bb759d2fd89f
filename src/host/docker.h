/* Docker's containers, from the engine's files: asking over its socket could hang, or start it. */
#pragma once

#define GF_DOCKER_SETTINGS "/etc/docker/daemon.json"
/* The name under which the site gives gpufence-runtime to the engine. */
#define GF_RUNTIME_NAME "gpufence"

#include <glib.h>

/* The folder that has a folder for each container, named by its id. */
char *gf_docker_containers_folder(const char *root);
/* A copy without the suffixes by which the guard keeps users' names apart; see docker/owner.h. */
char *gf_docker_drop_suffixes(const char *text);
/* As its user knows it. NULL if Docker has no such container. */
char *gf_docker_container_name(const char *root, const char *id);
/* The uid that started it through the guard, or whose rootless engine runs `pid`. Else GF_UNKNOWN.
 */
gint64 gf_docker_container_starter(const char *root, const char *id, gint64 pid);
/* Whether it has a restart policy. */
gboolean gf_docker_container_restarts(const char *root, const char *id);

/* The site's file that puts a flag on dockerd's command line, or NULL. */
char *gf_docker_find_flag(const char *root, const char *flag);
