/* The shares by which GPUs were counted, and where they came from. `counts` has GfShareCount. */
#pragma once

#include "model/share.h"

#include <jansson.h>

/* A sentence for each of the first few shares. */
GPtrArray *gf_shares_describe(const GArray *counts);
json_t *gf_shares_json(const GArray *counts);
json_t *gf_share_json(GfSourcedShare sourced);
