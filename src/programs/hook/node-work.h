/*
 * The few things that a hook does for the whole node, under the node's lock: at slurmd's start,
 * after a fault, and in place of a gpufenced that is not running.
 */
#pragma once

#include "fence/jobs.h"

/* Lists the node's GPUs, and sets the wanted mode if that had to wait for the plugin. */
void gf_node_work_at_slurmd_start(void);

/* Puts the fence up again if its pins were removed. The job's lock must be free. */
void gf_node_work_raise_fence(GfLocalJob *job);
/* From enforce to audit. */
void gf_node_work_fall_back(const char *cause);

/* These do nothing while gpufenced runs. Else they end the answer, and go on alone if they can. */
void gf_node_work_after_prolog(void);
void gf_node_work_after_epilog(const GfLocalJob *job);
