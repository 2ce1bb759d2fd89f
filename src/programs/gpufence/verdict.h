/* From an audit to an exit status. */
#pragma once

#include "model/finding.h"
#include "programs/gpufence/cli.h"

/* Reads --fail-on, which may be NULL. */
gboolean gf_parse_level(const char *name, GfSeverity *level, GError **error);
/* A machine with no Slurm in sight must not pass for a healthy one. */
gboolean gf_has_subject(const GfSnapshot *snapshot, GError **error);
int gf_audit_status(const GfAudit *audit, GfSeverity level);
