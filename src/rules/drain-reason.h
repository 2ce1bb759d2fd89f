/* The reason with which `gpufence health` drains a node. */
#pragma once

#include <glib.h>

/* Slurm's reason for a drain on account of these rules: "gpufence: gpu-off-bus". */
char *gf_health_reason(const GPtrArray *rules);
/* The rules in such a reason. NULL for NULL, and for one that anyone else wrote or added to. */
GPtrArray *gf_health_parse_reason(const char *reason);
