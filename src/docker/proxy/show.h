/* What the engine says, as its user is to see it: under their own names, and without our labels. */
#pragma once

#include "docker/proxy/call.h"

/* A copy of any answer, without the user's suffix and our labels. gf_call_answer() uses this. */
json_t *gf_show(const GfOwner *owner, json_t *answer);

/* Changes an item of the list of containers, or a container's details, while it has our labels. */
void gf_show_container(json_t *container);
