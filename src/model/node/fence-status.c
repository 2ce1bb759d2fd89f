#include "model/node/fence-status.h"

const char *const gf_mode_names[] = {"off", "audit", "enforce", NULL};
static const char *const harm_names[] = {"unfences",  "stops-jobs",   "stops-controller",
                                         "stops-all", "lifts-policy", NULL};

// clang-format off
GF_DEFINE_RECORD(GfPluginFault, gf_plugin_fault, NULL,
    GF_FIELD_AMONG(GfPluginFault, harm, harm_names),
    GF_FIELD(GfPluginFault, place, NAME, PRIVATE_PROSE),
    GF_FIELD(GfPluginFault, cause, NAME, PRIVATE_PROSE));

GF_DEFINE_RECORD(GfFenceStatus, gf_fence_status, NULL,
    GF_FIELD_AMONG(GfFenceStatus, mode, gf_mode_names),
    GF_FIELD_AMONG(GfFenceStatus, wanted, gf_mode_names),
    GF_FIELD(GfFenceStatus, wired, BOOL, PUBLIC),
    GF_FIELD(GfFenceStatus, own_gpus, BOOL, PUBLIC),
    GF_FIELD(GfFenceStatus, gaps, NAMES, PRIVATE_PROSE),
    GF_FIELD(GfFenceStatus, fitting_jobs, NAMES, PUBLIC),
    GF_FIELD(GfFenceStatus, unfenced_jobs, NAMES, PUBLIC),
    GF_FIELD_OF(GfFenceStatus, plugin_faults, RECORDS, gf_plugin_fault_type));
// clang-format on

gboolean gf_mode_parse(const char *name, GfMode *mode)
{
    for (GfMode each = 0; name && gf_mode_names[each]; each++) {
        if (g_ascii_strcasecmp(gf_mode_names[each], name) == 0) {
            *mode = each;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean gf_fence_covers_jobs(const GfFenceStatus *status)
{
    return status && status->mode == GF_MODE_ENFORCE && status->wired;
}
