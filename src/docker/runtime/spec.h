/*
 * Rewrites the engine's OCI spec from a lease and the ledger. Of the spec, it trusts the root only.
 */
#pragma once

#include "abi/enter.h"
#include "docker/runtime/gpus.h"
#include "model/settings.h"

/* Fails if the container would share a namespace with the node, unless the site allows that one. */
gboolean gf_spec_check(const json_t *spec, const GfGuardSettings *settings, GError **error);
/* A spec's "process", or that of an exec: its user, powers, limits, GPUs and way in. */
void gf_spec_confine_process(json_t *process, const GfContainerGpus *given);
/* The rest: its cgroup, and no device but those that the runtime gives to all. */
void gf_spec_confine(json_t *spec, const GfContainerGpus *given);

void gf_spec_add_bind(json_t *spec, const char *source, const char *target, const char *option);
void gf_spec_add_prestart_hook(json_t *spec, const char *program);
