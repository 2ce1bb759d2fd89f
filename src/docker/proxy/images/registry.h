/*
 * One task at a registry. Skopeo does it as the user, with the engine's mirrors, proxy and insecure
 * registries. The engine itself would go round the node's firewall, and would hand out a layer that
 * it has without the registry's leave.
 */
#pragma once

#include "docker/proxy/images/archive.h"
#include "docker/proxy/images/images.h"

typedef struct {
    const char *verb;      /* "manifest", "pull", "push" or "login" */
    const char *name;      /* in the short form; for a login, the registry's host */
    const json_t *login;   /* or NULL */
    char *const *platform; /* its system, architecture and variant; or NULL */
    GfProgress progress;   /* or NULL */
    gpointer data;
} GfRegistryTask;

typedef struct GfRegistry GfRegistry;

GfRegistry *gf_registry_start(const GfCall *call, const GfRegistryTask *task, GError **error);
/* This ends the task. */
void gf_registry_free(GfRegistry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfRegistry, gf_registry_free)

/* Where a push takes its archive. */
int gf_registry_input(const GfRegistry *registry);
/* Waits for the first of the output. */
gboolean gf_registry_await(GfRegistry *registry, GError **error);
/* The archive of a pull. It ends only if the task has succeeded. */
GfByteSource gf_registry_output(GfRegistry *registry);
/* Ends the input, and returns the output of another task: a manifest, or nothing. */
GString *gf_registry_finish(GfRegistry *registry, GError **error);

/* The login in an X-Registry-Auth header, which may be NULL. */
json_t *gf_registry_read_login(const char *header);
