/* Drains a node for its errors, within the site's limit, and resumes what it drained. */
#pragma once

#include "audit/health.h"

/*
 * Appends to `line` what it did, or why not, and sets `is_held` if it keeps the node drained.
 * Before a drain it waits for up to `spread` microseconds, as Slurm checks all nodes at the same
 * moment.
 */
gboolean gf_draining_tend(const GfHealth *health, gint32 spread, GString *line, gboolean *is_held,
                          GError **error);
