/* A node's GPUs: all their names, whom Slurm gave them to, and who holds them. */
#pragma once

#include "model/node/node-view.h"

void gf_who_text(GString *out, const GfNodeView *view, gboolean colour);
json_t *gf_who_json(const GfNodeView *view);
/* One of the holders in that. */
json_t *gf_holder_json(const GfHolder *holder);
