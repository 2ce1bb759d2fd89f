/* Measures each user's part of the engine's disk, and stops containers that write past it. */
#pragma once

#include "base/base.h"

/* Runs until gpufenced ends, with the settings as they are at its start. Needs root. */
gboolean gf_meter_run(GError **error);
