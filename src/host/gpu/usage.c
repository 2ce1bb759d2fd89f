#include "host/gpu/usage.h"

#include "host/gpu/driver-call.h"
#include "host/gpu/drm.h"
#include "host/gpu/nvml.h"

static void ask_kernel(GfMachine *machine)
{
    gf_drm_annotate(machine, "");
}

gboolean gf_usage_read(GfMachine *machine, guint timeout, GError **error)
{
    static GfDriver kernel = {.name = "the GPUs' kernel driver", .annotate = ask_kernel};
    GF_FOREACH (const GfProcess, process, machine->holders) {
        GF_FOREACH (GfHold, hold, process->holds) {
            hold->activity = GF_ACTIVITY_UNKNOWN;
            hold->memory = GF_UNKNOWN;
        }
    }
    gboolean answered =
        !gf_drm_has_holders(machine) || gf_driver_call(&kernel, machine, timeout, error);
    return gf_nvml_annotate(machine, timeout, answered ? error : NULL) && answered;
}

void gf_usage_read_captured(GfMachine *machine, const char *root)
{
    gf_drm_annotate(machine, root);
}
