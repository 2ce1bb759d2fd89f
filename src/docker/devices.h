/* The device files that a container needs to use some GPUs. */
#pragma once

#include "model/roster.h"

#define GF_INFINIBAND_FOLDER "/dev/infiniband"

/* Theirs, and their drivers' control files. Some may not exist. */
GPtrArray *gf_devices_of_cards(const GPtrArray *cards);
