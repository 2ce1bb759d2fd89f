/*
 * slurmctld's dynamic nodes, which are in no file. Its node records are private, and it holds its
 * locks while it calls the plugin, so gpufence-slurm asks it from outside and reports each change.
 * The caller lets one thread in at a time.
 */
#pragma once

#include <glib.h>

/*
 * Their NodeName lines, if there is a report since the last call; else NULL. Starts gpufence-slurm
 * if need be, and never waits for it.
 */
char *gf_dynamic_nodes_take_report(void);
void gf_dynamic_nodes_stop(void);
