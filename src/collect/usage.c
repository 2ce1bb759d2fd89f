#include "collect/usage.h"

#include "collect/nvml.h"

gboolean gf_usage_read(GfMachine *machine, guint timeout, GError **error)
{
    return gf_nvml_annotate(machine, timeout, error);
}
