/* Who uses an AMD or Intel GPU, as the kernel tells it: in DRM's fdinfo, and for ROCm in KFD. */
#pragma once

#include "model/node/machine.h"

gboolean gf_drm_has_holders(const GfMachine *machine);

/* Sets the activity and memory of the holds on such GPUs. A failed card can hang this. */
void gf_drm_annotate(GfMachine *machine, const char *root);
