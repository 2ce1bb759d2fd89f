/* Edits of the lists in slurm.conf, such as JobSubmitPlugins. */
#pragma once

#include "model/config.h"

/* The value keeps its quotes. */
void gf_edits_set_value(GPtrArray *edits, const GfPair *pair, const char *value);

/* Takes some items out wherever the key stands, and the key with them if no other is left. */
void gf_edits_drop_items(GPtrArray *edits, const GfConfig *config, const char *key,
                         const char *separator, gboolean (*is_ours)(const char *item));
