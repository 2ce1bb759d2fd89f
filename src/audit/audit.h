/* Runs the rules over snapshots, and parses their files as it goes. */
#pragma once

#include "rules/rules.h"

typedef struct {
    gboolean only_machines; /* nothing is said of nodes that have no snapshot */
    /* Each snapshot speaks for all nodes. Among several, only then are the edits fit to apply. */
    gboolean for_patch;
} GfAuditPlan;

/* A snapshot that has no `config` is parsed while it is judged. They must outlive the audit. */
GfAudit *gf_audit_run(const GPtrArray *snapshots, GfAuditPlan plan);
