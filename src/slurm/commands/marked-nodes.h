/* Nodes, from the marked output of `scontrol --details show node`: see client.h. */
#pragma once

#include "model/cluster.h"

/* Whether the text alone cannot show where each record starts. */
gboolean gf_marked_nodes_need_names(const char *text, const char *mark);

/* Adds each GfNodeState. `names` has sinfo's host lists, if they are needed. */
void gf_marked_nodes_read(GPtrArray *nodes, const char *text, const char *mark, const char *names);
