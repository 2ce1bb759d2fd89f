/* A node's GPUs: all their names, whom Slurm gave them to, and who holds them. */
#pragma once

#include "model/node/node-view.h"

void gf_who_text(GString *out, const GfNodeView *view, gboolean colour);
json_t *gf_who_json(const GfNodeView *view);
/* One of the holders in that. */
json_t *gf_holder_json(const GfHolder *holder);

/* Why the picture may be incomplete, a sentence each; and the same as lines after an empty one. */
GPtrArray *gf_who_list_doubts(const GfNodeView *view);
void gf_who_doubts_text(GString *out, const GfNodeView *view);
/* The keys that say which process a holder is, and where. */
json_t *gf_who_process_json(const GfProcess *process);
