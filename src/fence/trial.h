/* A fence around two new cgroups alone, for scripts/gpu-node. The node's own is not touched. */
#pragma once

#include <glib.h>

typedef struct GfFenceTrial GfFenceTrial;

/*
 * Makes a cgroup below this process's, with two in it: `granted` may open the GPU whose file is
 * `device` and no other, and `denied` none. Nothing is pinned, so the fence ends with this process.
 */
GfFenceTrial *gf_fence_trial_start(const char *device, GError **error);
/* Ends every process in the cgroups, and removes them. */
void gf_fence_trial_free(GfFenceTrial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfFenceTrial, gf_fence_trial_free)

const char *gf_fence_trial_folder(const GfFenceTrial *trial);
guint gf_fence_trial_count_denials(const GfFenceTrial *trial);
