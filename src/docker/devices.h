/* The device files that a container needs to use some GPUs. */
#pragma once

#include "ledger/types/gpu-list.h"

#define GF_INFINIBAND_FOLDER "/dev/infiniband"
#define GF_IMEX_FOLDER "/dev/nvidia-caps-imex-channels"
#define GF_NVIDIA_UVM "/dev/nvidia-uvm"

/* Theirs, and their drivers' control files. Some may not exist. */
GPtrArray *gf_devices_of_cards(const GPtrArray *cards);

/* Whether it is a MIG instance of NVIDIA's, or a GPU that nothing had started, with no UUID yet. */
gboolean gf_card_lacks_uuid(const GfCard *card);
/* Asks NVML for those, as root. The ledger has only what procfs tells. */
void gf_devices_learn_uuids(const GPtrArray *cards);
